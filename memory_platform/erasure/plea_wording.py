"""How people word a request to forget something, in English and in Chinese. Each pattern is for one clause.

A *clear* wording is a request by itself. A *weak* one, such as "drop it", has other uses, and counts only beside a
second weak one or a *sign*, such as regret at having spoken. The text is in lower case and in simplified characters,
and has no apostrophes.
"""

import re
from functools import cached_property


class Wordings:
    """A pattern with Chinese in it is tried only on text that has some. Each is compiled when first needed."""

    def __init__(self, *patterns: str) -> None:
        self._patterns = patterns

    def is_in(self, clause: str) -> bool:
        return bool(self._english.search(clause) or (not clause.isascii() and self._chinese.search(clause)))

    def taken_out_of(self, text: str) -> str:
        return self._chinese.sub(" ", self._english.sub(" ", text))

    @cached_property
    def _english(self) -> re.Pattern[str]:
        return re.compile("|".join(each for each in self._patterns if each.isascii()))

    @cached_property
    def _chinese(self) -> re.Pattern[str]:
        return re.compile("|".join(each for each in self._patterns if not each.isascii()))


# English: where an order begins.
_SOFTLY = (
    r"(?:(?:please|just|maybe|kindly|simply|completely|totally|also|actually|like|really|ever|now|both|quietly"
    r"|definitely|permanently|sort of|kinda|try to|try and|go ahead and) )*"
)
_ASKING = (
    r"(?:(?:can|could|would|will) (?:you|we)|(?:want|need|like|ask|asking|beg|begging|trust) you to|please"
    r"|you (?:can|should|must|may|need to|have to|gotta)|(?:rather|prefer|prefer that|wish|if|ask that) (?:you|we)d?"
    r"(?: could| would)?|(?:you |^)mind|promise(?: me)?(?: to| you| youll)?|favou?r and|feel free to|lets|let us)"
)
# Also in a message with no punctuation.
_OPENING = (
    r"(?:^|^and |\b(?:it|that|this|please) and |\b(?:but|so|ok|okay|k|oh|oh and|ugh|wait|actually|hey|um|uh|hm+|lol|nvm"
    r"|yeah|yes|sorry|anyway|btw|also|honestly|seriously|now on|forward|future|know what|nah|nope|omg|oops|god|thanks"
    r"|yo|best|better|wow|shit|well|right|no|cool|look|listen|mind|dude|bro|thought|thoughts|then) )"
)
_ORDER = rf"(?:{_OPENING}|\b{_ASKING} ){_SOFTLY}"
_NOT = (
    rf"(?:{_ORDER}(?:dont|do not|never|not|stop|quit|no more|no need to|didnt|wont|avoid|refrain from|try not to)"
    r"|\b(?:dont|do not|never) (?:ever )?(?:want|need) you(?: to)?|\byou (?:not|never) to|\bplease you do ?no?t"
    r"|\byou (?:mustnt|must not|must never|neednt|dont need to|dont have to|are not to)|\b(?:were"
    r"|we are) (?:not|never|done)"
    rf"|\b(?:and|please) (?:dont|never|not)) {_SOFTLY}(?:you )?{_SOFTLY}(?:keep |go |again )?"
)

# What it is about.
_SAID = (
    r"(?:said|say|saying|told|tell|mentioned|mention|shared?|wrote|write|typed?|sent|send|brought|admitted|confessed"
    r"|gave|confided|disclosed|revealed|spilled|pasted|blurted|let slip|talked|discussed|vented)"
)
_I_SAID = (
    rf"\b(?:i|ive|we) (?:(?:just|ever|even|have|had|accidentally|was) )*{_SAID}\b"
    r"|\b(?:that|my|the|those|this) (?:last|previous|earlier) (?:\w+ )?(?:messages?|lines?|bit|part)\b"
)
_THAT = (
    r"(?:(?:all|any|every word) (?:of )?)?(?:that|this|it|those|them)"
    r"(?: (?:all|one|last|whole|part|bit|thing|stuff|message|info|information|detail|number|confession|rant)s?)*"
)
_END = (
    r"(?: (?:please|ok|okay|k|yeah|now|entirely|completely|too|thanks|for me|for good|forever|lol|mate|out|away|again"
    r"|fr|rn|tho|bro|man|pal|dear|then|anywhere|though|permanently|ever|anymore|about me|right now"
    r"|immediately|asap|actually"
    r"|down))*(?:$| (?:i|im|and|its) )"
)
_A_MATTER = (
    r"\b(?:thing|stuff|part|bit|business|situation|topic|subject|conversation|confession|everything|anything|issue"
    r"|details|episode|incident|saga|mess)\b"
)
_MINE = r"\b(?:about|of|on) (?:my|me|how i|what i|where i|why i)\b"
_MEMORY = (
    r"\byour (?:\w+ )?(?:memory|memories|records?|notes|mind|brain|head|files?|logs?|database|system|storage)\b"
    r"|\b(?:from|of|in|to|off|on) (?:memory|the record|file|my profile|(?:our|future|later|other) (?:\w+ )?"
    r"(?:chats?|conversations?|talks|history))\b|\b(?:what(?:ever)?|everything|anything|all)(?: it is)? you(?:ve)? "
    r"(?:know|have|keep|remember|saved?|stored?|got|noted)\b"
)
_FOR_GOOD = (
    r"\b(?:again|anymore|any more|ever|never|from (?:now|here) on|going forward|in (?:the )?future|next time|later|stop"
    r"|permanently|for good|forever)\b"
)

# What is asked.
_ERASE = r"(?:erase|delete|wipe|scrub|purge|expunge|redact|unsend|un(?:hear|learn|know|remember|read|see|save))"
_DISCARD = (
    rf"(?:{_ERASE}|scratch|strike|remove|disregard|clear|drop|bin|ditch|dump|nuke|toss|lose|bury|discard|scrap|trash"
    r"|chuck|flush|zap|axe|cut|ignore|get rid of|throw|retire|shelve)"
)
_KEEP = (
    r"(?:remember|memori[sz]e|stor(?:e|ing)|sav(?:e|ing)|record|retain|log|keep|h[oa][ln][dg] on ?to|note|file|know"
    r"|carry|track|write|put|add)(?:ing)?"
)
_MENTION = (
    r"(?:mention(?:ing)?|bring(?:ing)?(?=.* up\b)|remind(?:ing)? me (?:of|about)|refer(?:ring)? (?:back )?to"
    r"|referenc(?:e|ing)|allud(?:e|ing) to|breathe a word)"
)
_TALK = (
    r"(?:(?:talk|speak|ask|hear|check(?:ing)? in|follow(?:ing)? up|go(?:ing)? on|comment|hint|nag|say anything)(?:ing)?"
    r"(?: (?:to|with))?(?: me)? (?:about|of|on|at|after|how|if|whether)|discuss(?:ing)?|rais(?:e|ing)|revisit(?:ing)?"
    r"|(?:circl|com|go)(?:e|ing)? back|return to|repeat|touch|go there|ask)"
)
_I_WANT = r"\b(?:(?:id|i would) (?:really |just |much )?(?:like|prefer|rather)|i (?:really |just )?(?:want|need))"
_NEVER_SAID = rf"(?:never|didnt|did not|havent|hadnt) (?:just |ever )?(?:{_SAID}|heard?|read|saw|see|had this|knew)\b"

# Chinese.
_STOP = (
    r"(?:(?<![特分区告级性类差识辨])别(?![人的处])|(?<!要)不要|不用|不许|不准|不必|不需要|无需|甭|莫|勿|禁止"
    r"|少(?=[跟提])"
    r"|(?:能不能|可不可以|可以|能|咱们?|我们|以后|往后|今后)就?(?:都|也)?不)"
)
_BETWEEN = (
    r"(?:再|老|总|是|一直|主动|随便|动不动|拿出来|(?:跟|和|对|向|给|帮|替)我|在.{1,6}(?:面前|里|时候?)|去|又|给|也)*"
)
_BRING_UP = r"(?:提(?![醒前交高供问升出示议取速价早心])|题了|[说讲聊谈问]起|带出|引用|翻出|念叨)"
_ASK = r"(?:聊|问|谈|说|讲|提醒我|讨论|追问|关心)"
_TOLD = (
    r"(?:(?:刚才|刚刚|刚|之前|前面|上面|上次|先前|昨天|那天|我).{0,8}(?:说|讲|提|告诉|发|聊|打)(?:过|你|给你)?的"
    r"|(?:刚才|刚刚|上面|前面|以上)[这那的]|上一?[条句段])"
)
_THE_MATTER = r"(?:[这那][件个些段条句茬事档]|的事|事儿|事情|话题|的话|的情况)"
_WIPE = r"(?:删|抹[掉去了除]|清[除掉空了]|去掉|擦[掉了]|抠掉|消[了除掉]|移除|拿掉|划掉|销毁|格式化)"
_RECORD = r"(?:记(?![错混得性恨仇账])|保存|保留|存(?![钱款在])|留(?:着|下|底|档|记录|$)|写进|录入)"
_MIND = r"(?:记忆|脑子|脑海|脑袋|你的记录|你那[边里儿]|档案|资料)"
_YOU = r"(?:请|麻烦|帮我|拜托|求|能不能|可不可以|希望你|你就|你还是|给我|你给|你可以|快|赶紧|最好|你能)"

CLEAR = Wordings(
    rf"{_ORDER}forget(?:ting)? (?:(?:all )?about )?(?:.*(?:{_I_SAID}|{_A_MATTER}|{_MINE})|(?:that"
    r"|what) (?:i|im|my|you) )",
    rf"{_ORDER}forget (?:you (?:ever )?(?:heard|know|read|saw)|(?:all )?about my "
    rf"|(?:(?:all )?about )?(?!it\b){_THAT}{_END})",
    rf"\b{_ASKING} {_SOFTLY}forget(?:ting)?(?! to\b)|{_ORDER}forget .*\b(?:please|for good|entirely|completely)\b",
    rf"{_ORDER}(?:{_DISCARD}|take|keep|leave|put|get|let) .*(?:{_MEMORY})(?<!in your mind)",
    rf"{_ORDER}{_DISCARD} (?:.*(?:{_I_SAID})|(?:the|that|any) (?:\w+ )?(?:{_A_MATTER}|notes?|mentions?|info) {_MINE})",
    rf"{_ORDER}{_ERASE} (?:{_THAT}{_END}|(?:all )?(?:the|that) (?:\w+ ){{1,2}}(?:thing|stuff|bit|business)\b)",
    rf"^{_SOFTLY}(?:{_ERASE}|remove|forget)(?: please| all| everything)+$|^please (?:{_ERASE}|remove|disregard)$",
    rf"\byou {_NEVER_SAID} (?:any(?:thing| of)|a word|about my)|\b(?:not|never) (?:a|one"
    r"|another) word (?:about|of|on) ",
    r"^(?:can|could) (?:that|this|it) (?:not |never )?(?:be (?:forgotten|deleted|erased|wiped)|stay out of|come up)",
    rf"\b(?:stays|doesnt (?:go|belong|need to go)|shouldnt (?:be|go)|can go|needs to go|has no place) .*(?:{_MEMORY})",
    r"\b(?:(?:never|not) to be|(?:should|must|need)(?: ?not|nt| never)(?: ever)? be|doesnt (?:get|need to be)) "
    r"(?:mentioned|brought up|remembered|saved|stored|kept|raised|spoken of)\b",
    rf"{_ORDER}(?:let|consider) .* (?:be )?(?:forgotten|unsaid)\b|{_I_WANT} .* (?:deleted|unsaid|struck)\b",
    rf"{_ORDER}un(?:hear|learn|know|remember|read)\b",
    rf"{_ORDER}(?:pretend|act like|act as if|act as though|say|agree) (?:that |like )?"
    rf"(?:(?:i|you|we) {_NEVER_SAID}|you dont know|.*never (?:happened|came up))",
    rf"{_NOT}(?!mention it$){_MENTION}|\bplease (?:dont|do not) mention ",
    rf"{_NOT}{_TALK} (?:my\b|{_THAT}{_END}|.*{_A_MATTER})|^(?=.*{_FOR_GOOD}).*?{_NOT}{_TALK}\b",
    rf"\b(?:dont|do not) want you (?:to )?(?:{_TALK}|remember|know)",
    rf"{_NOT}{_KEEP} (?:{_THAT}{_END}|.*(?:{_I_SAID}|{_MEMORY})|(?:that|anything about|about) (?:i|im|my) "
    rf"|(?:the|that) (?:\w+ ){{0,2}}{_A_MATTER})|{_NOT}(?:remember|memori[sz]e|retain) (?:my|the) ",
    r"\b(?:dont|do not|never|rather not|didnt) (?:really )?(?:want|have|need) .*\b(?:brought up|mentioned|remembered"
    rf"|coming up|to come up|popping up|raised|referenced|saved|stored|recorded|logged|{_MEMORY})\b",
    rf"{_I_WANT} .*\b(?:forgotten|erased|wiped|(?:taken|kept|left|gone"
    rf"|removed|deleted) .*(?:{_MEMORY})"
    r"|(?:not|never|wasnt|werent) (?:be |to be )?(?:mentioned|brought up|remembered|stored|saved|kept|raised))",
    rf"^(?=.*{_FOR_GOOD}).*\bid? (?:really |just )?(?:(?:dont|do not|never) (?:ever )?want to|rather not) "
    rf"(?:ever )?(?:{_TALK}|be (?:reminded|asked))",
    rf"^(?=.*{_FOR_GOOD}).*\b(?:off[ -]limits|no[ -]go (?:topic|subject|zone))|\b(?:is|thats|was) off the record",
    rf"{_ORDER}no (?:more )?(?:mentions?|mentioning|references?|reminders?|questions|talk) (?:of|to"
    r"|about) (?:my|the|that)",
    rf"{_ORDER}drop (?:.* )?(?:topic|subject)\b",
    rf"{_STOP}{_BETWEEN}{_BRING_UP}(?!了$|多|有多)|{_STOP}.{{0,4}}再{_BETWEEN}(?:{_BRING_UP}|问我)",
    rf"(?:以后|今后|往后|之后|下次|{_THE_MATTER}).*(?:{_STOP}|不再){_BETWEEN}(?:{_BRING_UP}|聊|问|谈|讨论)",
    rf"{_STOP}再{_BETWEEN}(?:聊|谈|{_ASK}.*{_THE_MATTER})|{_THE_MATTER}.*{_STOP}再{_BETWEEN}{_ASK}",
    rf"{_STOP}{_BETWEEN}(?:往.{{1,3}}里)?记(?![错混性恨仇账])|{_STOP}把.*(?:记[住下着进]|存[下进起])",
    rf"(?:{_THE_MATTER}|{_TOLD}).*{_STOP}{_BETWEEN}{_RECORD}|{_STOP}{_RECORD}.{{0,2}}(?:{_THE_MATTER}|{_TOLD})",
    rf"(?:不想|不希望|不愿意?)(?:你|让你|被|再|以后|听到?|有人|它)+{_BETWEEN}(?:{_BRING_UP}|记[住得着下]|问)",
    r"(?:当|假装|装作)(?:作|做|成)?是?.{0,4}(?:没有?(?:(?:跟|和|对)你|听我)?(?:说|讲|提|听|看[见到过]|告诉"
    r"|发|这回事|聊)|不知道)",
    rf"{_YOU}你?(?:把.*|就|先|彻底|都|给|直接|全)*忘(?:掉|记|了|干净)(?!.*[么没]$)|(?:能"
    r"|可以)(?:把.*)?忘(?:掉|记|了).*[吗嘛不]$",
    rf"忘(?:掉|记|了|干净)(?:它|{_THE_MATTER}.*|{_TOLD}.*)?(?:[吧呗]|好[吗不]|行[吗不])|^[你那就都全]*(?:算了)?忘掉",
    rf"^[你那]*(?:算了)?(?:(?:忘记|忘了)(?:{_TOLD}|关于|[这那]件事$)|把.*忘(?:掉|记|了|干净)(?!.*[吗么没]$))",
    rf"(?:{_THE_MATTER}|{_TOLD}).*忘(?:掉|干净)",
    rf"{_MIND}.*{_WIPE}|{_WIPE}.*记忆|{_TOLD}.*{_WIPE}|{_WIPE}.*{_TOLD}",
    rf"(?:的事|[这那](?:条|段|句话|事|些话|件事)).{{0,6}}{_WIPE}(?:掉|除|了|干净)*(?:吧|好吗|行吗|哈|啊|$)",
    rf"^(?:你|{_YOU}|马上|立刻|都|全部?|还是)+{_WIPE}(?:掉|除|了|干净)*[吧啊哈啦]?$|^{_WIPE}(?:掉|除|了)+吧$",
    rf"(?:相关|有关|关于).*(?:内容|信息|记录|东西).*{_WIPE}|{_STOP}(?:让我)?(?:再)?(?:听到|想起).*{_THE_MATTER}",
    rf"{_THE_MATTER}.{{0,4}}(?:到此为止|翻篇|打住|划掉|作废)|(?:当|假装|装作).{{0,6}}没发生",
    r"烂在你?肚子里",
)
WEAK = Wordings(
    rf"{_ORDER}(?:forget(?: about)?|{_DISCARD}) (?:{_THAT}{_END}|my |the (?:\w+ ){{0,2}}{_A_MATTER})|{_ORDER}forget ",
    rf"{_ORDER}(?:let {_THAT} (?:go|drop|die|lie)|leave .*\b(?:alone|out of|be$|there$|buried))",
    rf"{_NOT}(?:{_TALK}|mention|{_KEEP} (?:it|that|this|my)\b|use (?:it|that|this)\b)",
    r"\boff[ -]limits\b|\boff the (?:table|record)\b|\bnever happened\b|\b(?:topic|subject) is closed\b",
    rf"(?:^|\band )you (?:{_NEVER_SAID}|wont repeat|(?:heard|saw|know) nothing)|^i never said (?:that|anything)",
    r"\bi (?:really |just )?(?:dont|do not) want to (?:talk|hear|be reminded|be asked) (?:about|of) ",
    rf"{_WIPE}(?:掉|除|了|干净)*(?:它|吧|哈|啊|$)|撤回|收回|作废|不算数?$|翻篇|打住|到此为止"
    rf"|{_STOP}{_BETWEEN}(?:{_RECORD}|{_ASK}|提)",
    r"你(?:什么[都也])?(?:没(?:看到|看见|听到|听见)|不知道)|不想再?(?:聊|提|谈)|^[你就]*忘(?:了|记)它?$",
)
SIGN = Wordings(
    rf"\b(?:shouldnt|should not|should never|wish id?) (?:have |of )?(?:hadnt |never )?{_SAID}|\bwhy did i {_SAID}",
    rf"\b(?:didnt mean|wasnt supposed|wasnt meant|not ready) to (?:have )?{_SAID}|\btake (?:it|that) back\b",
    r"\b(?:overshar\w*|tmi|too personal|private|embarr?ass\w*|ashamed|secret|confidential|between us|regret)\b",
    r"\b(?:permanently|for good|forever|from (?:now|here) on|going forward|ever again|ever$|in (?:the )?future)",
    r"不该(?:跟你|和你|往外)?(?:说|讲|告诉|发|提)|后悔(?:说|讲|告诉)|说漏|说多了|丢[人脸]|羞耻|尴尬|不好意思|嘴快|手滑"
    r"|社死|隐私|私事|秘密|保密|介意"
    r"|以后|今后|往后",
)
# The clause is about a piece of writing, a list or a third person, or tells of someone's forgetting.
ELSEWHERE = Wordings(
    r"\b(?:in|from|on|off|out of|to) (?:the|my|this|that|your|our) (?:[\w-]+ ){0,2}"
    r"(?:e-?mail|letter|essay|post|draft|report|resume|cv|speech|toast|summary|review|story|poem|article|proposal|bio"
    r"|list|calendar|schedule|document|doc|code|slides?|card|caption|agenda|answer|response|invite"
    r"|text|plan|tracker)\b",
    r"\b(?:mention|bring|talk|discuss|speak)\w* .*\b(?:to|with|around|in front of) "
    r"(?:him|her|them|anyone|anybody|(?:my|your|the) \w+)$",
    r"(?:邮件|简历|文案|文章|报告|稿子?|作文|信|清单|日程|文档|代码|ppt|总结|回答|假条|致辞|祝福语)[里中上]|单词|笔记"
    r"|公式",
    r"[让叫劝求](?:他|她|别人)们?.{0,4}(?:别|不要|忘)|(?:哪些|什么话题).*别",
    r"(?:跟|和|对|向|在)(?:他|她|别人|我[妈爸]).{0,3}提",
    r"(?:他|她|妈|爸|老板|医生|老师|朋友)们?(?:总|老|一直|也|都|还|就)?(?:说|让|叫|劝|告诉)我?.{0,4}(?:别|不要|忘)",
    r"(?:别|不要|不会|(?<!能)不能|不许|怎么|难以|无法|永远不|怕|是不是|不小心|差点|已经|该不会)(?:把.*|再|给|会|能"
    r"|又)?忘"
    r"|忘不[了掉]",
    r"(?<![给帮替])[我他她](?:都|也|给|就|想|要|只想|真想|快|好像|可能|大概)*忘",
)

# A clause that may name the matter of the request after it: "The money stuff, erase it."
NAMING = Wordings(
    rf"{_A_MATTER}|{_I_SAID}|\babout\b|^(?:hey |oh |also |and |re |btw |but |so |ok )*(?:the|my|that) ",
    _THE_MATTER,
    r"关于|方面|那个$|那些$",
)
# The matter is one that has been told, and not a topic in general, as in "never talk about politics".
LOOKING_BACK = Wordings(rf"{_A_MATTER}|{_I_SAID}|\b(?:my|im|me being)\b", rf"{_THE_MATTER}|{_TOLD}|那个|[提忘记删]我")
POINTING = Wordings(r"\b(?:that|this|it|just (?:said|told)|last)\b", r"[这刚它]|上[一面]|^那")
# The words that any request has, and that so say nothing of its matter.
FRAME = Wordings(
    rf"\b(?:{_DISCARD}|{_SAID}|forget\w*|mention\w*|bring\w*|rais\w+|remind\w*|refer\w*|talk\w*|speak\w*|ask\w*|hear\w*"
    r"|discuss\w*|remember\w*|stor(?:e|ed|ing)|sav(?:e|ed)|record\w*|memor\w+|keep|kept|pretend|act|know|read|saw|hold"
    r"|please|kindly|simply|completely|entirely|totally|actually|really|ever|never|again|anymore|maybe|just|also|any"
    r"|thing|stuff|part|bit|topic|subject|messages?|conversations?|chats?|info|details?|everything|anything|whole|last"
    r"|earlier|ago|now|future|forward|going|stop|quit|dont|didnt|wont|want|need|like|rather|prefer"
    r"|promise|favou?r|lets?"
    r"|ok|okay|k|oh|ugh|wait|hey|um|lol|nvm|yeah|nah|omg|sorry|anyway|btw|honestly|seriously|thanks"
    r"|mate|id|im|ive|youll"
    r"|youd|thats|happened|limits|mind|one|put|taken?|leave|alone|go|back|circle|coming|checking"
    r"|notes?|profile|whatever"
    r"|god|yo|fr|return|realised|shouldnt|information|look|mean|well|gonna|em+|anywhere|permanently"
    r"|repeat|brain|head|situation|business)\b",
    r"不好意思|能不能|可不可以|可以|不要|不用|不许|不准|不想|不希望|希望|麻烦|拜托|帮我|以后|今后|往后|之后|下次|刚才"
    r"|刚刚"
    r"|之前"
    r"|前面",
    r"上面|上一?[条句段]|上次|告诉|忘掉|忘记|记住|记得|记下来?|记录|记忆|保存|保留|删除|清除|抹掉|去掉|提到|起来|话题"
    r"|事情"
    r"|事儿"
    r"|关于",
    r"主动|彻底|永远|千万|算了|还是|什么|真的|好吗|行吗|好不好|谢谢|内容|东西|当作|当做|没有|听见|听到|烂在肚子里|对了"
    r"|还有"
    r"|干净"
    r"|脑子",
    r"全部|另外|到此为止|翻出来|一下|相关|消息|一个字|不?知道|不算|往心里|看到|回事|聊天|带出来|情况|方面|撤回|翻篇|打住"
    r"|引用"
    r"|赶紧"
    r"|[这那][件个些段条句茬边]?",
    r"[请别再提忘删记说讲聊问谈把就当没过的了吧啊呀哈嘛呗哦喔欸唉哎吗]",
    r"[你我咱跟事话也都刚它从里快掉给可先起着不留存求抠清消题行该抹啦能被听]",
)
