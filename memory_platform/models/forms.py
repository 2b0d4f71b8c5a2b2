"""Parts for the forms that a model fills in: strict in the schema that a server enforces, and lenient in reading."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field


def every_field_required(schema: dict[str, Any]) -> None:
    """A server that enforces the schema then has each field written. From any other, we take what comes."""
    schema["required"] = list(schema["properties"])
    schema["additionalProperties"] = False
    for each in schema["properties"].values():
        each.pop("default", None)
        each.pop("title", None)


def one_of(choices: Any, otherwise: str) -> BeforeValidator:
    """One odd label shouldn't cost the whole answer."""
    return BeforeValidator(lambda value: value if value in choices.__args__ else otherwise)


def at_most(items: int) -> Any:
    """The bound is only in the schema, where it keeps a small model from going on for ever."""
    return Field(json_schema_extra={"maxItems": items})


Numbers = Annotated[tuple[int, ...], at_most(8), BeforeValidator(lambda value: value or ())]
Sentence = Annotated[str, Field(json_schema_extra={"maxLength": 300}), BeforeValidator(lambda value: value or "")]


class Form(BaseModel):
    model_config = ConfigDict(json_schema_extra=every_field_required, coerce_numbers_to_str=True, frozen=True)


class Cited(Form):
    """Words, and the numbers of the lines that they come from."""

    lines: Numbers = ()
    text: Sentence = ""
