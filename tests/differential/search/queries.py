"""Commands that read an index: well formed for the most part, and some made of scraps."""

from .data import NUMBERS, SHAPES, TAGS, WORDS, listed

SCORERS = listed("""
BM25STD BM25STD.NORM BM25STD.TANH BM25 TFIDF TFIDF.DOCNORM DISMAX DOCSCORE
""")
SCRAPS = listed("""
a1 b1 the 12 -3 1.5 inf as @t @t: @u: @c: @n: @g: @zz: @t|u: ( ) ( ) [ ] { } | | - ~ * % " ' : ; => $w
$k $weight @n:[1,2] @c:{x} a1* *b1 %a1% "a1 b1" w'a?' \\ , . > == ismissing(@e) =>{$weight:2} km
""")
EXPRESSION_SCRAPS = listed("""
1 2.5 -1 @n @t 'a' \"b\" ( ) ( ) , + - * / ^ % ! && || == < >= abs upper( NULL x . @
""")
FUNCTIONS = listed("""
abs(N) ceil(N) floor(N) sqrt(N) log(N) log2(N) exp(N) upper(S) lower(S) strlen(S) substr(S,N,N)
to_str(A) to_number(A) startswith(S,S) contains(S,S) split(S) format('%s-%s',A,A) exists(P) case(A,A,A)
timefmt(@m) day(@m) hour(@m) minute(@m) month(@m) year(@m) dayofweek(@m) dayofmonth(@m) dayofyear(@m)
monthofyear(@m) geodistance(@g,'1,2')
""")


class Queries:
    def __init__(self, data):
        self.data, self.rng, self.pick, self.some = data, data.rng, data.rng.choice, data.some

    def parameters(self):
        values = {
            "w": self.pick(WORDS),
            "tag": self.pick(TAGS[:-1]),
            "k": self.pick([1, 2, 3, 5]),
            "v": self.data.blob(),
            "shape": self.pick(SHAPES),
        }
        return ["PARAMS", 2 * len(values), *(word for pair in values.items() for word in pair)]

    def words(self, modern, depth):
        pick, word = self.pick, lambda: self.pick(WORDS)
        if depth and self.rng.random() < 0.5:
            one, other = self.words(modern, depth - 1), self.words(modern, depth - 1)
            slop = f"({word()} {word()})=>{{$slop:{pick([0, 1, 3])};$inorder:{pick(['true', 'false'])}}}"
            return pick(
                [f"{one} {other}", f"({one}|{other})", f"({one} {other})", f"-{one}", f"{one} ~{other}", slop]
            )
        forms = [
            word(),
            word(),
            word(),
            f'"{word()} {word()}"',
            word()[:3] + "*",
            "*" + word()[-2:],
            f"*{word()[1:3]}*",
            f"%{word()}%",
        ]
        return pick([*forms, "$w", f"w'{word()[:2]}?*'"] if modern else forms)

    def tag(self, modern):
        tag = self.pick(TAGS[:-1])
        escaped = "".join(letter if letter.isalnum() else "\\" + letter for letter in tag)
        forms = [escaped, escaped, tag, "xy*", "*ed", "*ee*"]
        return self.pick([*forms, f'"{tag}"', "$tag", "w'x?'"] if modern else forms)

    def clause(self, modern, depth):
        pick = self.pick
        if depth and self.rng.random() < 0.6:
            one, other = self.clause(modern, depth - 1), self.clause(modern, depth - 1)
            weighted = f"({one})=>{{$weight:{pick([0.5, 2, 3])}}}"
            return pick(
                [
                    f"{one} {other}",
                    f"{one}|{other}",
                    f"({one})|({other})",
                    f"{one}|{other}|{self.clause(modern, depth - 1)}",
                    f"({one}) ({other})",
                    f"-({one})",
                    f"{one} ~({other})",
                    weighted,
                ]
            )
        low, high = sorted(self.rng.sample(NUMBERS, 2))
        forms = [
            self.words(modern, 2),
            self.words(modern, 1),
            f"@{pick(['t', 'u', 't|u', 'e'])}:({self.words(modern, 1)})",
            f"@{pick('cd')}:{{{'|'.join(self.tag(modern) for _ in range(pick([1, 1, 2, 3])))}}}",
            f"@{pick('nm')}:[{pick(['', '('])}{pick([low, '-inf'])} {pick(['', '('])}{pick([high, '+inf'])}]",
            f"@g:[{pick(['1 1', '179.995 0'])} {pick([1, 200, 5000])} {pick(['m', 'km', 'mi', 'ft'])}]",
        ]
        modern_forms = [
            f"@n{pick(['==', '!=', '>', '<='])}{pick([low, '$k'])}",
            pick(["ismissing(@e)", "ismissing(@d)", "ismissing(@m)", '@e:""', '@d:{""}']),
            f"@s:[{pick(['WITHIN', 'CONTAINS', 'INTERSECTS', 'DISJOINT'])} $shape]",
            f"@v:[VECTOR_RANGE {pick([0.3, 2, 3000])} $v]" + self.thorough("=>{$EPSILON:1e9}"),
        ]
        return pick(forms + modern_forms * modern)

    def thorough(self, epsilon):
        """Redis's graph misses some of a range unless it is told to look far beyond."""
        return epsilon if self.data.algorithm == "HNSW" else ""

    def query(self, dialect):
        query = self.clause(dialect > 1, self.pick([0, 1, 2])) if self.rng.random() < 0.9 else "*"
        if dialect > 1 and self.rng.random() < 0.15:
            return f"({self.pick([query, '*'])})=>[KNN $k @v $v AS dist]"
        return query

    def scraps(self, scraps):
        return "".join(self.pick(scraps) + self.pick(["", " ", " "]) for _ in range(self.rng.randint(1, 7)))

    def explain(self):
        dialect = self.pick([1, 2])
        query = self.query(dialect) if self.rng.random() < 0.3 else self.scraps(SCRAPS)
        return ["FT.EXPLAIN", "ix", query, "DIALECT", dialect, *self.parameters()]

    def search(self):
        pick, dialect = self.pick, self.pick([1, 2, 2, 3])
        query = self.query(dialect)
        sortable = ["n", "m", "t", "c", *["dist"] * ("dist" in query)]
        words = [
            "FT.SEARCH",
            "ix",
            query,
            "WITHSCORES",
            *pick([["NOCONTENT"]] * 3 + [[], ["RETURN", 4, "n", "t", "c", "dist"]]),
        ]
        words += self.some(
            f"SORTBY {pick(sortable)} {pick(['ASC', 'DESC'])} WITHSORTKEYS",
            f"LIMIT {pick([0, 2])} {pick([1, 3, 50])}",
        )
        # When Redis sorts by a field, its older scorers give some documents 0.
        scorers = [name for name in SCORERS if "SORTBY" not in words or name.startswith(("BM25STD", "D"))]
        words += self.some(f"SCORER {pick(scorers)}", chance=0.4)
        words += self.some(
            "EXPLAINSCORE",
            "VERBATIM",
            "NOSTOPWORDS",
            f"SLOP {pick([0, 2])}",
            "INORDER",
            "INFIELDS 1 u",
            "INKEYS 3 k:0 k:2 k:5",
            "FILTER m 1 10",
            chance=0.04,
        )
        return [*words, "DIALECT", dialect, *self.parameters()]

    def highlight(self):
        summary = (
            f"SUMMARIZE {self.pick(['', 'FIELDS 1 t'])} LEN {self.pick([2, 5, 20])} FRAGS {self.pick([1, 3])}"
        )
        marks = self.pick(["HIGHLIGHT", "HIGHLIGHT FIELDS 1 u TAGS [ ]", summary, summary + " HIGHLIGHT"])
        return [
            "FT.SEARCH",
            "ix",
            "|".join(self.rng.sample(WORDS, self.pick([1, 2, 3]))),
            "RETURN",
            2,
            "t",
            "u",
            *marks.split(),
        ]

    def expression(self, kind="A", depth=2):
        pick = self.pick
        leaves = {"N": ["@n", "@m", "2", "-3", "0.5"], "S": ["@t", "@c", "'red'", '"e"'], "P": ["@n", "@c"]}
        if kind == "P" or not depth or self.rng.random() < 0.3:
            return pick(leaves.get(kind) or leaves["N"] + leaves["S"] + ["NULL"])
        operators = (
            [f"N {sign} N" for sign in "+-*/%^"]
            + [f"(A) {sign} (A)" for sign in ["==", "!=", "<", ">=", "&&", "||"]]
            + ["!(A)"]
        )
        form = pick(FUNCTIONS + operators if kind != "S" else ["upper(S)", "substr(S,1,3)", "to_str(A)"])
        return "".join(self.expression(letter, depth - 1) if letter in "NSAP" else letter for letter in form)

    def apply(self):
        expression = self.expression() if self.rng.random() < 0.7 else self.scraps(EXPRESSION_SCRAPS)
        whole = self.some("FILTER " + "&&".join(f"exists(@{name})" for name in "nmtcg"), chance=0.4)
        return [
            "FT.AGGREGATE",
            "ix",
            "*",
            "LOAD",
            5,
            "@n",
            "@m",
            "@t",
            "@c",
            "@g",
            *whole,
            self.pick(["APPLY", "APPLY", "FILTER"]),
            expression,
            "LIMIT",
            0,
            5,
            "DIALECT",
            self.pick([1, 1, 3]),
        ]

    def aggregate(self):
        pick, dialect = self.pick, self.pick([1, 2, 3])
        words = [
            "FT.AGGREGATE",
            "ix",
            pick(["*", self.query(dialect)]),
            *self.some("ADDSCORES", "WITHCOUNT", f"SCORER {pick(SCORERS[:3])}", chance=0.1),
        ]
        words += pick(
            [[], ["LOAD", "*"], ["LOAD", 3, "@__key", "@m", "@c"], ["LOAD", 5, "@t", "AS", "x", "@m", "@n"]]
        )
        words += self.some("FILTER exists(@m)&&@m>1", "APPLY @m*2 AS twice", chance=0.1)
        order, groups = ["@n", "@m", "@c", "@t"], []
        if self.rng.random() < 0.6:
            order = self.rng.sample(["@c", "@d", "@m", "@n"], pick([0, 1, 1, 2]))
            words += ["GROUPBY", len(order), *order, "REDUCE", "COUNT", 0, "AS", "count"]
            reducers = [f"{name} 1 @{pick('nm')}" for name in ["SUM", "AVG", "MIN", "MAX", "STDDEV"]]
            reducers += [f"{name} 1 @{pick('cdm')}" for name in ["TOLIST", "COUNT_DISTINCT", "FIRST_VALUE"]]
            reducers += [
                f"QUANTILE 2 @m {pick([0, 0.25, 0.5, 0.9, 1])}",
                f"FIRST_VALUE 4 @c BY @m {pick(['ASC', 'DESC'])}",
            ]
            words += self.some(*(f"REDUCE {reducer}" for reducer in reducers), chance=0.12)
            order, groups = [*order, "@count"], order
        keys = [pick(order), pick(["ASC", "DESC"]), *pick([groups, []])]
        words += self.some(f"SORTBY {len(keys)} {' '.join(keys)} {pick(['', 'MAX 3'])}", chance=0.5)
        return [
            *words,
            *self.some(f"LIMIT {pick([0, 0, 2])} {pick([2, 30])}"),
            "DIALECT",
            dialect,
            *self.parameters(),
        ]

    def steps(self):
        """An aggregation whose steps come in any order, each on what the others made."""
        pick, names = self.pick, ["@n", "@m", "@t", "@c"]
        words = ["FT.AGGREGATE", "ix", pick(["*", "*", self.query(2)]), *self.some("WITHCOUNT", "ADDSCORES")]
        words += pick([["LOAD", "*"], ["LOAD", len(names), *names]])
        for place in range(pick([1, 2, 3, 4])):
            one, other = pick(names), pick(names)
            reducer = pick(["SUM", "MIN", "MAX", "TOLIST", "FIRST_VALUE", "COUNT_DISTINCT"]) + " 1"
            step = pick(
                [
                    f"SORTBY 2 {one} {pick(['ASC', 'DESC'])} {pick(['', 'MAX 4', 'MAX 30'])}",
                    f"LIMIT {pick([0, 0, 1, 3])} {pick([1, 4, 30])}",
                    "FILTER " + pick([f"exists({one})", f"{one}>1", f"{one}!={other}"]),
                    "APPLY " + pick([f"split({one})", f"{one}*2"]) + f" AS made{place}",
                    f"GROUPBY 1 {one} REDUCE COUNT 0 AS size{place} REDUCE {reducer} {other} AS made{place}",
                ]
            )
            words += step.split()
            if step.startswith("GROUPBY"):
                names = [one, f"@size{place}"]
            names = names + [f"@made{place}"] * ("AS" in step.split())
        return [*words, "DIALECT", pick([2, 2, 3]), *self.parameters()]

    def hybrid(self):
        pick, some = self.pick, self.some
        words = [
            "FT.HYBRID",
            "ix",
            "SEARCH",
            pick([self.words(True, 1), f"@c:{{{self.tag(True)}}}|fox"]),
            *some("SCORER TFIDF", "YIELD_SCORE_AS text"),
        ]
        within = self.thorough("RANGE 4 RADIUS 2 EPSILON 1e9") or "RANGE 2 RADIUS 2"
        words += ["VSIM", "@v", "$v", *pick(["", "KNN 2 K 3", "KNN 2 K 30", within]).split()]
        words += some("FILTER @m:[1,10]", "YIELD_SCORE_AS near")
        words += pick(
            [
                "",
                "COMBINE RRF 4 CONSTANT 5 WINDOW 4",
                "COMBINE LINEAR 6 ALPHA 0.4 BETA 0.6 YIELD_SCORE_AS both",
            ]
        ).split()
        words += some(
            "LOAD 3 @__key @m @c", "SORTBY 2 @m DESC", "LIMIT 1 3", "GROUPBY 1 @d REDUCE COUNT 0 SORTBY 1 @d"
        )
        return words + self.parameters()

    def other(self):
        word = self.pick(WORDS)
        spelling = ["FT.SPELLCHECK", "ix", word[:-1] + "x", "DISTANCE", self.pick([1, 2])]
        return self.pick([spelling, spelling, ["FT.TAGVALS", "ix", self.pick("cd")], ["FT.INFO", "ix"]])


KINDS = {
    "search": 8,
    "aggregate": 3,
    "steps": 2,
    "explain": 3,
    "apply": 2,
    "hybrid": 1,
    "highlight": 1,
    "other": 1,
}
