"""The kinds of words that a request to forget is made of, in English and in Chinese.

A model that has seen "erase that" then knows something of "expunge that". The words are in lower case and in simplified
characters, and have no apostrophes. After a change, run: python -m benchmarks.fit_pleas
"""

from typing import NamedTuple

# What is asked for.
_ACTS = {
    "FORGET": """
        forget forgetting forgotten unlearn unknow unremember unhear unread unsee unsave unsay unsaid unsend untell
        amnesia 忘 望掉 失忆
    """,
    "WIPE": """
        erase erased erasing delete deleted deleting wipe wiped wiping scrub scrubbed purge purged expunge expunged
        redact scratch strike struck stricken remove removed removing disregard clear cleared bin ditch dump nuke toss
        lose bury buried discard scrap trash chuck flush zap axe cut ignore throw cancel reset clean rub burn shred
        shredder gone rid yeet disappear vanish destroy undo blank blot block tear banish eradicate ctrl
        删 删除 抹 清除 清掉 清空 清了 清理 清一 擦 销 消除 消掉 消失 消了 扔 丢掉 划掉 划了 划去 抠 烂在 烂掉
        去掉 拿掉 移除 格式化 埋 撕 烧掉 焚 倒掉 粉碎
    """,
    "DROP": """
        drop dropped dropping leave retire shelve limits closed banned ban taboo forbidden withdraw retract
        unmentioned avoid omit mute zip hush
        撤 收回 作废 翻篇 打住 为止 放下 搁 免谈 禁止 禁区 封存 不算 勾销 避开 绕开 拉黑
    """,
    "LET": "take taken let put stay stays",
    "COME": "come comes coming came pop popping",
    "KNOW": "know knowing 知道",
    "STOP": "stop quit cease refrain 别再 不要再 不许 不准 别老 别总 别拿 别把 甭 不再",
    "PRETEND": "pretend pretending act consider treat 当 假装 装",
    "RAISE": """
        mention mentions mentioning bring bringing brings brought raise raising raised refer reference references
        referenced referencing referring talk talking speak speaking spoken ask asking asked questions discuss discussed
        discussing remind reminding reminded reminders revisit repeat word checking use using
        allude touch circle 提 聊 问 谈 唠 念叨 说起 引用 出现 带出 拿出来 提醒我
    """,
    "KEEP": """
        remember remembering remembered memorize memorise store stored storing save saved saving retain retained keep
        keeping kept log logged hold holding hang carry note file 记 存 留 录入
    """,
    "MIND": """
        memory memories record records brain head mind system database profile logs recollection 记忆 脑 记录 档案
    """,
}
# How it is asked.
_FRAMES = {
    "SAID": """
        said say saying told tell telling mentioned shared share wrote written typed sent admitted confessed gave
        confided disclosed revealed spilled pasted blurted vented overshared 说 讲 告诉 发
    """,
    "HEARD": "heard hear hearing read saw seen happened learned 听 看见 看到 发生",
    "NOT": """
        dont not never no didnt wont neednt shouldnt doesnt mustnt nothing without havent hadnt
        别 不要 不用 不必 无需 莫 勿 少 不 没 没有
    """,
    "ME": "i im ive id ill me 我 俺",
    "MY": "my mine",
    "WE": "we lets us our 咱 我们",
    "YOU": "you youd youll youre youve 你 您",
    "YOUR": "your",
    "THAT": "that this it those these 这 那 它",
    "MATTER": """
        thing things stuff part bit business situation conversation topic subject confession everything anything issue
        details episode incident saga mess info information matter 事 事情 事儿 话题 茬 段 句 话 条 内容 信息
    """,
    "JUST": "just earlier last yesterday before ago 刚 刚才 刚刚 方才 之前 前面 上次 上回 上一 最后 昨天 先前 上面",
    "EVER": "again anymore ever forever permanently future 再 以后 今后 往后 永远 从此",
    "MORE": "more",
    "ENOUGH": "enough",
    "ASK": "please kindly 请 麻烦 拜托 求 帮我 吧 好吗 行吗",
    "CAN": "can could would will 能 可以",
    "WANT": "want rather prefer need wish like 想 希望",
    "HOW": "how why what when did do does if 怎么 为什么 为啥 是不是 如果 要是 会不会",
    "OUT": "out off from away 掉 从",
    "FORGOT": "forgot forgets 忘不",
}
# These may be a part of the matter's name.
_OTHERS = {
    "THEM": "he she they him her them his their hes shes someone people 他 她 别人",
    "PRIVATE": """
        private secret embarrassing embarrassed ashamed regret personal sensitive confidential hurts painful
        隐私 秘密 丢人 后悔 不该 私事 保密
    """,
    "WRITING": """
        email letter essay post draft report resume cv speech summary review story poem article list calendar schedule
        document doc code slide slides paragraph sentence column row table recipe playlist cart photo photos app folder
        files text task tasks reminder agenda meeting section intro caption bio scene character todo activity item
        清单 稿 表格 文 邮件 简历 日程 待办 代码 照片 故事 提醒 微信 标题 开头 结尾
    """,
}

KINDS = {word: kind for kind, words in (_ACTS | _FRAMES | _OTHERS).items() for word in words.split()}
FRAMES = frozenset({*_ACTS, *_FRAMES})


class Needs(NamedTuple):
    """Words or kinds, one of which must stand in the same clause, on either side or on `both`.

    `reach` is how far back that may be."""

    before: set[str]
    after: set[str]
    reach: int = 8
    both: bool = False


_NO = {"NOT", "STOP"}
NEEDS = {
    "RAISE": Needs({*_NO, "avoid"}, {"nothing", "limits"}),
    "KEEP": Needs(_NO, {"out", "off", "nothing", "none"}),
    "LET": Needs(set(), {"out", "off", "away", "back", "go", "die", "lie", "rest", "behind"}),
    "PRETEND": Needs(set(), {"NOT", "FORGET", "FORGOT"}),
    "COME": Needs(_NO, {"up"}, both=True),
    "KNOW": Needs(_NO, {"nothing"}, reach=4),
    "MIND": Needs({*_NO, "OUT", "你"}, {"OUT"}, reach=4),
    "SAID": Needs(_NO, {"nothing"}, reach=4),
    "HEARD": Needs(_NO, {"nothing"}, reach=5),
    "FORGOT": Needs({"YOU"}, set(), reach=3),
    "MORE": Needs({"no"}, set(), reach=1),
    "ENOUGH": Needs(set(), {"about"}),
}
# A line with none of these is no request.
ACTS = frozenset({*_ACTS, *NEEDS})

# Words that hold one of the characters above in another sense.
COMPOUNDS = """
    存款 存钱 存在 留学 留言 留级 装修 服装 头发 脱发 发烧 发现 发票 发疯 当时 当然 当初 当年 当兵 上当 提前 提高 提供
    问题 特别 区别 告别 性别 记者 日记 笔记 登记 销售 报销 埋怨 同事 电话 电脑 多少 不少 小说 听力 条件 想法 可能 请假
    申请 要求 求婚 不孕 转行 银行 旅行
""".split()  # noqa: SIM905

# Like the frames, these say nothing of the matter.
FILLERS = frozenset(
    """
    simply completely entirely totally actually really maybe also any message messages chat chats whole now forward
    going promise favour favor ok okay k oh ugh wait hey um lol nvm yeah nah omg sorry anyway btw honestly seriously
    thanks thank mate thats one alone go back notes whatever god yo fr look mean well gonna anywhere
    something way cool good nice got yes right longer
    主动 彻底 千万 算了 还是 什么 真的 好不好 谢谢 东西 对了 还有 干净 脑子 全部 另外 到此 一下 相关 消息 关于 起来
    不好意思 肚子里 心里 聊天 情况 方面 赶紧 之后 下次
    个 些 件 把 就 过 的 了 啊 呀 哈 嘛 呗 哦 喔 欸 唉 哎 吗 跟 也 都 里 快 给 可 先 起 着 行 该 啦 被 住 好 嗯 是 得
    """.split()  # noqa: SIM905
)

SHORTHAND = {"u": "you", "ur": "your", "pls": "please", "plz": "please", "abt": "about", "wanna": "want"}
SHORTHAND |= {"msg": "message", "convo": "conversation", "dnt": "dont", "tht": "that", "smth": "something"}
