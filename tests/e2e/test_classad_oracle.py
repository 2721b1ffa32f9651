"""20,000 generated expressions have the same value here as in HTCondor. docs/classads.md lists what is left out."""

import json
import math
import os
import random
import re
import subprocess
import unittest
from pathlib import Path

import htcondor
from pool import BIN

COUNT = 20_000
AD = '[Cpus = 4; Memory = 2048.5; Name = "Node01"; Tags = {"a", "B", 3}; Twice = Cpus * 2; Inner = [x = 1; y = Cpus]]'

# Runs in HTCondor's own interpreter. Its library can crash, so a child does the work, and is replaced when it dies.
ORACLE = """
import json, os, sys, htcondor2, classad2
lines = sys.stdin.read().splitlines()
at = 0
while at < len(lines):
    reader, writer = os.pipe()
    if os.fork() == 0:
        for line in lines[at:]:
            try:
                value = classad2.ClassAd(sys.argv[1][:-1] + "; Result = " + line + "]").eval("Result")
            except Exception:
                value = classad2.Value.Error
            if isinstance(value, classad2.Value):
                value = None if value == classad2.Value.Undefined else "/Expr(error)/"
            os.write(writer, (json.dumps(value, default=repr) + "\\n").encode())
        os._exit(0)
    os.close(writer)
    answers = os.fdopen(reader).readlines()
    if os.wait()[1]:
        answers.append('"crash"\\n')
    sys.stdout.writelines(answers)
    at += len(answers)
"""

ATOMS = {
    "int": ["0", "1", "2", "3", "7", "10", "-1", "-5", "63", "255", "1000", "86461", "Cpus", "twice", "MY.Cpus", "Inner.y"],
    "real": ["0.0", "0.5", "1.0", "2.5", "-1.5", "3.75", "1e3", ".25", "-0.1", "Memory"],
    "bool": ["true", "false", "TRUE", "False"],
    "str": ['""', '"a"', '"A"', '"abc"', '"Hello, World"', '"10"', '"2.5"', '" 7"', '"1.10.2"', '"1.9"', '"true"',
            '"a,b, c"', '"1, 2,3"', '"u@h"', r'"q\"t\n"', '"x;;y"', "Name"],
    "odd": ["undefined", "error", "Missing", "TARGET.Missing", "Inner.z"],
    "pattern": ['"a"', '"^a"', '"[0-9]+"', '"(l+)(o)"', r'"\\w$"', '"A|b"', '"("', '"."'],
    "options": ['"i"', '""', '"g"', '"f"', '"is"'],
    "replacement": ['"-"', r'"<\\0>"', '""'],
    "comparison": ['"<"', '"<="', '"=="', '"!="', '">"', '">="', '"is"', '"isnt"'],
    "delimiters": ['","', '";"', '" ."'],
    "index": ["0", "1", "2", "-1"],
    "positive": ["1", "2", "3", "17", "1000", "Cpus"],
    "figures": ['""', '"4"', '"1, 20,3"', '"2.5 1"', '"1,x"', "undefined"],
    "word": ['"a"', "Name", "7", "0.5", "true", "undefined", "error"],
    "shift": ["0", "1", "5", "31"],
}

# Each <kind> is filled in with an expression of that kind.
FORMS = {
    "int": ["<int> + <int>", "<int> - <int>", "<int> * <int>", "<int> / <int>", "<int> % <int>", "- <int>", "~<int>",
            "<int> & <int>", "<int> | <int>", "<int> ^ <int>", "(<int> << <shift>)", "(<int> >> <shift>)", "(<int> >>> 5)",
            "int(<any>)", "floor(<num>)", "ceiling(<num>)", "round(<num>)", "size(<str>)", "size(<list>)", "pow(<positive>, <index>)",
            "quantize(<positive>, <positive>)", "quantize(<positive> / 2.0, {1, 4, 16})", "strcmp(<str>, <str>)", "stricmp(<str>, <str>)",
            "sum(<numbers>)", "stringListSize(<str>)", "stringListSize(<str>, <delimiters>)",
            "stringListSum(<str>)", "stringListMax(<figures>)", "countMatches(x > <int>, {[x = 1], [x = 5], [y = 2]})"],
    "real": ["<real> + <num>", "<num> - <real>", "<real> * <num>", "<num> / <real>", "- <real>", "+ <num>", "real(<any>)", "avg(<numbers>)",
             "min(<numbers>)", "max(<numbers>)", "pow(<positive> * 0.5, <index>)", "quantize(<num>, 0.5)", "stringListAvg(<figures>)", "stringListMin(<figures>)"],
    "bool": ["<num> < <num>", "<num> <= <num>", "<num> > <num>", "<num> >= <num>", "<any> == <any>", "<str> != <str>", "<str> < <str>",
             "<any> =?= <any>", "<any> =!= <any>", "<any> is <any>", "<any> isnt <any>", "<bool> && <bool>", "<bool> || <bool>",
             "<any> && <any>", "<any> || <any>", "!<bool>", "bool(<any>)", "isUndefined(<any>)", "isError(<any>)", "isString(<any>)",
             "isInteger(<any>)", "isReal(<any>)", "isBoolean(<any>)", "isList(<list>)", "isClassAd(<any>)", "member(<any>, <list>)",
             "identicalMember(<any>, <list>)", "anyCompare(<comparison>, {<index>, <positive>}, <num>)", "allCompare(<comparison>, <list>, <any>)",
             "regexp(<pattern>, <str>)", "regexp(<pattern>, <str>, <options>)", 'regexpMember("^[a-z]", {<str>, <str>})',
             "stringListMember(<str>, <str>)", "stringListIMember(<str>, <str>)", "stringListsIntersect(<str>, <str>)",
             "stringListSubsetMatch(<str>, <str>)", "stringListISubsetMatch(<str>, <str>)", "stringList_regexpMember(<pattern>, <str>)",
             "(versioncmp(<str>, <str>) < 0)", "versionGT(<str>, <str>)", "versionLE(<str>, <str>)", "versionEQ(<str>, <str>)", "version_in_range(<str>, <str>, <str>)"],
    "str": ["strcat(<any>, <any>)", "string(<any>)", "toUpper(<any>)", "toLower(<str>)", "substr(<str>, <index>)",
            "substr(<str>, <index>, <index>)", "join(<str>, {<word>, <word>})", "join(<str>, <word>, <any>)", "interval((<int>) % 1000000)",
            "regexps(<pattern>, <str>, <replacement>)", "regexps(<pattern>, <str>, <replacement>, <options>)",
            "replace(<pattern>, <str>, <replacement>)", "replaceAll(<pattern>, <str>, <replacement>)",
            "splitUserName(<str>)[<index>]", "splitSlotName(<str>)[<index>]", 'formatTime((<int>) % 1000000, "%F %T")'],
    "list": ["{}", "{<any>}", "{<any>, <any>, <any>}", "Tags", "split(<str>)", "split(<str>, <delimiters>)", "<numbers>"],
    "numbers": ["{<num>}", "{<num>, <num>}", "{<int>, <int>, <int>}"],
}
# These give whatever kind <same> is.
CHOICES = ["(<same>)", "(<same>)", "(<bool> ? <same> : <same>)", "ifThenElse(<any>, <same>, <same>)", "<any> ?: (<same>)",
           "{<same>, <same>}[<index>]", "[v = <same>; w = v].w", "[v = <same>][\"V\"]"]


def generate(chance: random.Random, kind: str, depth: int) -> str:
    if kind in ("any", "num"):
        kind = chance.choice(["int", "real"] + (["bool", "str", "odd"] if kind == "any" else []))
    scalar = kind in ("int", "real", "bool", "str")
    if scalar and chance.random() < 0.04:
        kind = chance.choice(["int", "real", "bool", "str", "odd"])
    if kind not in FORMS or (scalar and (depth <= 0 or chance.random() < 0.15)):
        return chance.choice(ATOMS[kind])
    form = chance.choice(CHOICES if scalar and chance.random() < 0.25 else FORMS[kind]).replace("<same>", f"<{kind}>")
    return re.sub(r"<(\w+)>", lambda hole: generate(chance, hole[1], depth - 1), form)


def same(ours: object, theirs: object) -> bool:
    if isinstance(theirs, float) and not math.isfinite(theirs):
        return ours == '/Expr(real("{}"))/'.format({math.inf: "INF", -math.inf: "-INF"}.get(theirs, "NaN"))
    return type(ours) is type(theirs) and ours == theirs


class ClassAdOracle(unittest.TestCase):
    def test_generated_expressions_agree(self):
        htcondor.tool("python")
        chance = random.Random(int(os.environ.get("GANGWAY_SEED", 1)))
        expressions: dict[str, None] = {}
        while len(expressions) < COUNT:
            expressions[generate(chance, "any", chance.randint(1, 4))] = None
        text = "\n".join(expressions)
        oracle = htcondor.run("python", "-c", ORACLE, AD, folder=Path("/"), env={"TZ": "UTC"}, input=text)
        theirs = [json.loads(line) for line in oracle.stdout.splitlines()]
        self.assertEqual(len(theirs), COUNT, oracle.stderr)
        ours = json.loads(subprocess.run([BIN / "gangway", "eval", "--json", "--my", AD, "-"], input=text, text=True,
                                         env={"TZ": "UTC"}, stdout=subprocess.PIPE, check=True).stdout)
        compared = [(e, a, b) for e, a, b in zip(expressions, ours, theirs, strict=True) if b != "crash"]
        values = sum(b not in (None, "/Expr(error)/") for _, _, b in compared)
        differing = sorted(((e, a, b) for e, a, b in compared if not same(a, b)), key=lambda case: len(case[0]))
        print(f"{len(compared)} compared, {values} with a value, {len(differing)} differ")
        self.assertGreater(len(compared), COUNT * 0.99)
        self.assertGreater(values, COUNT / 2)
        self.assertEqual(len(differing), 0, "".join(f"\n{e}  is {a!r} here, {b!r} there" for e, a, b in differing[:60]))


if __name__ == "__main__":
    unittest.main()
