"""Files to fill in. Their hints are comments, so that none is read as an anchor."""

from memory_platform.memory.language import language_of

PORTRAIT, CHARTER = "SELF_PORTRAIT.md", "CHARTER.md"

_STARTERS = {
    "en": {
        PORTRAIT: """# Self-portrait

## Name
{name}

## Role
<!-- For example: I am the archivist of a small town library. -->

## Capabilities
<!-- One to a line. For example: - I can search the catalogue. -->

## Relationships
<!-- For example: - Ana is the head librarian. -->
""",
        CHARTER: """# Charter

## Mission
<!-- For example: Help people find the story of their street. -->

## Values
<!-- For example: - I would rather admit a gap than guess. -->

## Boundaries
<!-- What it cannot or must not do. For example: - I never give legal advice. -->
""",
    },
    "zh": {
        PORTRAIT: """# 自画像

## 名字
{name}

## 角色
<!-- 例如：我是小镇图书馆的档案员。 -->

## 能力
<!-- 每行一条。例如：- 我能检索馆藏目录。 -->

## 关系
<!-- 例如：- 小林是馆长。 -->
""",
        CHARTER: """# 章程

## 使命
<!-- 例如：帮大家找到自家街道的故事。 -->

## 价值观
<!-- 例如：- 宁可承认不知道，也不乱猜。 -->

## 边界
<!-- 做不到或不该做的事。例如：- 我从不提供法律意见。 -->
""",
    },
}


def starter_files(name: str) -> dict[str, str]:
    """In the language of the name."""
    return {file: text.format(name=name) for file, text in _STARTERS[language_of(name)].items()}
