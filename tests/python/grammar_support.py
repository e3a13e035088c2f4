"""The grammar probe, and schemas of many kinds."""

import datetime
import decimal
import enum
import json
import subprocess
import uuid
from typing import Annotated, Literal

import jsonschema
from pydantic import BaseModel, Field, HttpUrl

SCHEMA, JSON_OBJECT, REGEX, GBNF = range(4)
INVALID_ARGUMENT, MALFORMED, UNSUPPORTED, LIMIT = 1, 4, 5, 11


def probe(build, jobs):
    """Each job has a kind, a source, and perhaps texts to match, a count of samples and `lenient`."""
    lines = "".join(json.dumps({"lenient": False, "texts": [], "samples": 0} | job) + "\n" for job in jobs)
    done = subprocess.run(
        [build / "bin" / "match_grammar"], input=lines.encode(), capture_output=True, timeout=120
    )
    assert done.returncode == 0, done.stderr.decode()
    return [json.loads(line) for line in done.stdout.splitlines()]


def schema_job(schema, **more):
    return {"kind": SCHEMA, "source": json.dumps(schema)} | more


def validate(text, schema):
    validator = jsonschema.Draft202012Validator
    validator(schema, format_checker=validator.FORMAT_CHECKER).validate(json.loads(text))


class Colour(enum.Enum):
    RED = "red"
    GREEN = 'gr"een'


class Cat(BaseModel):
    kind: Literal["cat"]
    lives: int = Field(ge=1, le=9)


class Dog(BaseModel):
    kind: Literal["dog"]
    weight: float = Field(gt=0, lt=100.5)


class Owner(BaseModel):
    name: str = Field(min_length=1, max_length=12)
    pets: list[Annotated[Cat | Dog, Field(discriminator="kind")]] = Field(max_length=3)
    colour: Colour = Colour.RED
    note: str | None = None


class Tree(BaseModel):
    label: str = Field(pattern=r"^[A-Z]{2}-\d{3}$")
    children: list["Tree"] = []


class Receipt(BaseModel):
    id: uuid.UUID
    day: datetime.date
    total: decimal.Decimal
    place: tuple[float, float]
    counts: dict[str, int]
    step: int = Field(multiple_of=5, ge=-20)


class Visit(BaseModel):
    at: datetime.datetime
    link: HttpUrl
    by_colour: dict[Colour, bool]


MODELS = [Owner, Tree, Receipt, Visit]
FORMATS = ["date", "time", "date-time", "duration", "email", "hostname", "ipv4", "ipv6", "uri", "uuid"]
VARIED_SCHEMAS = [
    *(model.model_json_schema() for model in MODELS),
    *({"type": "string", "format": name} for name in FORMATS),
    {"type": "object"},
    {"type": "number", "exclusiveMinimum": -0.25, "exclusiveMaximum": 1},
    {"type": "integer", "minimum": 17, "maximum": 1234},
    {"enum": [None, 1.5, "a\nb", [1, {"x": False}], "é"]},
    {"type": "string", "pattern": "ab+c", "maxLength": 8},
    {
        "type": "array",
        "prefixItems": [{"type": "boolean"}, {"const": 7}],
        "items": {"type": "string"},
        "minItems": 3,
    },
    {"oneOf": [{"type": "integer"}, {"type": "number", "minimum": 2}, {"type": "string", "minLength": 2}]},
    {
        "allOf": [
            {"properties": {"a": {"type": "integer"}}, "required": ["a"]},
            {"properties": {"a": {"maximum": -3}}},
        ]
    },
    {"type": "object", "additionalProperties": {"$ref": "#"}, "maxProperties": 2},
    {
        "type": "object",
        "properties": {"size": {"enum": ["s", "l"]}, "price": {"type": "integer"}},
        "if": {"properties": {"size": {"const": "l"}}, "required": ["size"]},
        "then": {"properties": {"price": {"minimum": 10}}, "required": ["price"]},
    },
    {"type": "string", "format": "ends_with", "allOf": [{"pattern": "^a.*"}, {"pattern": ".*z$"}]},  # As zod.
    {"type": "string", "not": {"pattern": "[aeiou]"}},
]
