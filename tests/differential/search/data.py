"""A schema, and writes that fill it and then change it."""

import json
import struct

listed = str.split

WORDS = listed("""
red fox foxes run runs running ran dog dogs cat Cats lantern plant planted planting tea_pot 12 1.5 a1 b1
café ÉCLAIR straße jon john smith smyth the of a happy happily half\\-price
""")
TAGS = ["red", "Red", "blue", "sea green", "a-b", "x1", "x2", "xyz", "the", "12", "É", "j@m.io", ""]
NUMBERS = [0, 1, 2, 3, 3, 5, 7.5, -1, -2.25, 10, 100, 1e6, 0.1, 1700000000]
PLACES = ["1,1", "1.001,1", "1.1,1.1", "-70,40", "2 2", "179.99,0", "-179.99,0"]
SHAPES = [
    "POINT(1 1)",
    "POINT(5 5)",
    "POINT(4 2)",
    "POLYGON((0 0,0 4,4 4,4 0,0 0))",
    "POLYGON((1 1,1 2,2 2,1 1))",
    "POLYGON((3 3,9 3,9 9,3 9,3 3))",
    "POLYGON((-1 -1,10 -1,10 10,-1 10,-1 -1),(4.5 4.5,6 4.5,6 6,4.5 6,4.5 4.5))",
]
FILTERS = ["!exists(@m)||@m!=3", "@m>2||@d!='red'", "!(@m==3)", "@m||!@e", "@m+1>2&&@u"]
PACKING = {"FLOAT32": "f", "FLOAT64": "d", "FLOAT16": "e", "BFLOAT16": "f", "INT8": "b", "UINT8": "B"}


class Data:
    """The fields are t, u and e (text), c and d (tags), n and m (numbers), g, s and v."""

    def __init__(self, rng):
        self.rng = rng
        self.on_json = rng.random() < 0.4
        self.element = rng.choice(["FLOAT32", *PACKING])
        self.algorithm = rng.choice(["FLAT", "HNSW"])
        self.keys = [f"k:{n}" for n in range(rng.choice([3, 8, 20, 40]))]

    def some(self, *options, chance=0.2):
        """The words of each option, by chance."""
        return [word for option in options if self.rng.random() < chance for word in option.split()]

    def create(self):
        some, pick = self.some, self.rng.choice

        def sorting():
            return pick([[], [], ["SORTABLE"], ["SORTABLE", "UNF"]])

        def text():
            weight = f"WEIGHT {pick([0.5, 2, 3.7, 10])}"
            return ["TEXT", *some(weight, "NOSTEM"), *some("PHONETIC dm:en", chance=0.1)]

        metric = pick(["L2", "IP", "COSINE"])
        fields = {
            "t": text() + sorting(),
            "u": text(),
            "e": ["TEXT", "INDEXEMPTY", "INDEXMISSING"],
            "c": ["TAG", *some("CASESENSITIVE", "SEPARATOR ;"), *sorting()],
            "d": ["TAG", "INDEXEMPTY", "INDEXMISSING"],
            "n": ["NUMERIC", *some("SORTABLE", chance=0.5)],
            "m": ["NUMERIC", "INDEXMISSING"],
            "g": ["GEO", *sorting()],
            "s": ["GEOSHAPE", "FLAT"],
            "v": f"VECTOR {self.algorithm} 6 TYPE {self.element} DIM 3 DISTANCE_METRIC {metric}".split(),
        }
        words = ["FT.CREATE", "ix", "ON", "JSON" if self.on_json else "HASH", "PREFIX", "1", "k:"]
        words += some(
            "SCORE 0.5", "SCORE_FIELD " + self.path("rank"), "STOPWORDS 0", "STOPWORDS 1 red", chance=0.1
        )
        words += some("NOFREQS", "NOOFFSETS", "LANGUAGE german", f"FILTER {pick(FILTERS)}", chance=0.04)
        return [
            *words,
            "SCHEMA",
            *(w for name, rest in fields.items() for w in [self.path(name), "AS", name, *rest]),
        ]

    def path(self, name):
        return f"$.{name}" if self.on_json else name

    def numbers(self):
        if "INT" in self.element:
            return [self.rng.randint(1, 100) for _ in range(3)]
        return [round(self.rng.uniform(-2, 2), 3) for _ in range(3)]

    def blob(self):
        packed = [struct.pack("<" + PACKING[self.element], number) for number in self.numbers()]
        return b"".join(one[2:] if self.element == "BFLOAT16" else one for one in packed)

    def text(self):
        words = self.rng.choices(WORDS, k=self.rng.choice([1, 2, 4, 8, 30]))
        return "".join(word + self.rng.choice([" ", " ", " ", ", ", ". ", "-"]) for word in words)[:-1]

    def write(self, key):
        rng, pick = self.rng, self.rng.choice

        def several(draw, joined=False):
            values = [draw() for _ in range(pick([1, 1, 1, 2, 3]))]
            if self.on_json:
                return values if len(values) > 1 else values[0]
            return ",".join(values) if joined else values[0]

        document = {
            "t": several(self.text),
            "u": self.text(),
            "e": pick(["", self.text()]),
            "c": several(lambda: pick(TAGS), joined=True),
            "d": several(lambda: pick(TAGS), joined=True),
            "n": several(lambda: pick(NUMBERS)) if rng.random() < 0.98 else "many",
            "m": pick(NUMBERS),
            "g": pick(PLACES),
            "s": pick(SHAPES),
            "v": self.numbers() if self.on_json else self.blob(),
            "rank": pick([0.25, 1, 0.9]),
        }
        document = {name: value for name, value in document.items() if name == "u" or rng.random() < 0.8}
        if self.on_json:
            return ["JSON.SET", key, "$", json.dumps(document)]
        return ["HSET", key, *(word for pair in document.items() for word in pair)]

    def commands(self):
        yield self.create()
        if self.rng.random() < 0.15:
            yield ["FT.SYNUPDATE", "ix", "pets", "SKIPINITIALSCAN", "dog", "cat", "fox"]
        yield from map(self.write, self.keys)
        for key in self.rng.sample(self.keys, self.rng.choice([0, 0, 1, 3])):
            changes = [self.write(key), ["DEL", key], ["RENAME", key, key + "x"], ["EXPIRE", key, "1000"]]
            yield self.rng.choice(changes)
