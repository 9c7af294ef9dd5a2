"""Seeded variations of real manifests: `Variations(openapi).make(seed)` gives the bytes of one.

A variation is one of kubeadm's manifests, often with a valid fragment merged in, and then spoilt in its
values or its text. New fields come from the API server's OpenAPI document, not from the table under test.
"""

import copy
import json
import random

import yaml

from .paths import ROOT

MANIFESTS = ROOT / "tests/data/manifests"

WORDS = ["", "a", "A", "a b", " a", "a\n", "a_b", "a.b", "a-", "-a", "a--b", "a/b", "a/b/c", "/a", "a/", "..",
         "../a", "..a", "a/../b", ".", "1", "1a", "80", "a=b", "a:b", "a" * 16, "a" * 64, "a" * 254, "é",
         "a\u00a0", "\u2013a", "true", "10.0.0.1", "010.0.0.1", "10.0.0.256", "::1", "10.0.0.0/8", "v1", "v2",
         "Always", "Never", "None", "Exists", "Equal", "In", "Gt", "DoesNotExist", "NoExecute", "Localhost",
         "Unconfined", "Bidirectional", "Unmasked", "Enabled", "ScheduleAnyway", "linux", "windows", "cpu",
         "CAP_SYS_ADMIN", "etcd", "ca-certs", "unconfined", "localhost/a", "net.core.somaxconn",
         "metadata.annotations['A/b']", "metadata.labels", "spec.host", "status.hostIPs", "requests.cpu",
         "limits.hugepages-2Mi", "kubernetes.io/a", "2025-01-02", "2025-01-02T03:04:05Z",
         "2025-02-30T03:04:05Z", "2025-01-02 03:04:05Z"]
QUANTITIES = ["0", "1m", "100m", "101m", "0.1", "1.5", "1k", "1K", "1Ki", "1024Mi", "1Gi", "1GB", "1gi",
              "3Mi", "1e3", "1E", "1e", "-1", "+1", ".5", "5.", "Mi", "1 Gi", " 1", "1,5", "1n", "1.0001"]
NUMBERS = [0, 1, -1, 2, 30, 31, 80, 100, 101, 255, 256, 511, 512, 2379, 6443, 65535, 65536, 2**31 - 1, 2**31,
           2**63, 0.5, 2.0]
OTHER_TYPES = [None, True, False, 1, "a", [], {}, ["a"], [None], [{}], {"a": "b"}]
# What may be typed in place of a value, as YAML.
SPELLINGS = ["yes", "off", "~", "010", "08", "0x10", "0o17", "1_0", "1e1", "1.0", "1:30", ".inf", "-.INF",
             ".nan", "2025-01-02", "[a?b]", "[a:b]", "[http://a/b]", "{a: b?}", "a?b", "a: b", "a #b", "'a",
             "*a", "&a b", "@a", "!!str 1", "!!int a", "!!float 1", "!!bool a", "!a b", r'"a\/b"', r"'a\/b'",
             r'"a\\/b"', r'"a\'b"', r'"\q"', r'"\u00e9"', r'"\ud83d\ude00"', "|", ">-", "{{ a }}", "${A}",
             "\u201ca\u201d", "<<"]
CHARACTERS = [*" \t-:#'\"[]{},?&*!|>%\\\r", "\u00a0", "\u200b", "\u2013", "\ufeff", "\u2028", "\x1b", "\x7f"]
PROLOGUES = ["---\n", "--- # a\n", "---\n---\n", "# a\n\n", "%YAML 1.1\n---\n", "%YAML 1.2\n---\n", "\ufeff",
             "\n\t\n", "...\n", "a: &a {b: c}\n", "null: a\n", "1: a\n"]
EPILOGUES = ["---\n", "...\n", "---\nkind: Secret\n", "---\n[\n", "EOF\n", "spec: {}\n", "status: 1\n",
             "<<: {a: b}\n", "<<: {spec: 1}\n", "<<: a\n", "\0", "}"]


def _load(path):
    return yaml.load(path.read_text(), yaml.CSafeLoader)


def _places(value):
    """Every (container, key) below a value."""
    if not isinstance(value, (dict, list)):
        return
    for key, child in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        yield from _places(child)


def _merge(target, fragment):
    for key, value in fragment.items():
        if isinstance(value, dict) and isinstance(target.get(key), dict):
            _merge(target[key], value)
        elif isinstance(value, list) and isinstance(target.get(key), list):
            target[key] += value
        else:
            target[key] = value


class Variations:
    def __init__(self, openapi):
        self._schemas = openapi["components"]["schemas"]
        self._bases = [_load(path) for path in sorted(MANIFESTS.glob("kubeadm/*.yaml"))]
        self._fragments = [(part, fragment) for part, fragments in _load(MANIFESTS / "fragments.yaml").items()
                           for fragment in fragments]

    def make(self, seed):
        self._random = random.Random(seed)
        pod = copy.deepcopy(self._random.choice(self._bases))
        how = self._random.choices(["fragment", "value", "field", "text"], [10, 2, 4, 4])[0]
        if how == "fragment":
            for spoil in self._random.choice([[False, False], [True], [True], [True], [False, True]]):
                self._add_fragment(pod, spoil)
        elif how == "value":
            self._spoil_value(pod)
        elif how == "field":
            self._add_field(pod, self._schemas["io.k8s.api.core.v1.Pod"])

        if self._random.random() < 0.15:
            text = json.dumps(pod, indent=2, ensure_ascii=self._random.random() < 0.5) + "\n"
        else:
            flow = self._random.choice([False, False, None])
            text = yaml.dump(pod, Dumper=yaml.CSafeDumper, default_flow_style=flow, allow_unicode=True)
        if how == "text":
            text = self._spoil_text(text)
        if self._random.random() < 0.05:
            text = text.replace("\n", "\r\n")
        return text.encode(self._random.choices(["utf-8", "utf-8-sig", "utf-16"], [40, 1, 1])[0])

    def _add_fragment(self, pod, spoil):
        part, fragment = copy.deepcopy(self._random.choice(self._fragments))
        if spoil:
            self._spoil_value(fragment)
        container = pod["spec"]["containers"][0]
        _merge((pod | {"container": container, "mount": container["volumeMounts"][0]})[part], fragment)

    def _like(self, value):
        """Mostly another value of the same type, since a wrong type hides every other rule."""
        if self._random.random() < 0.15:
            return copy.deepcopy(self._random.choice(OTHER_TYPES))
        if isinstance(value, bool):
            return not value
        if isinstance(value, (int, float)):
            return self._random.choice(NUMBERS)
        if not isinstance(value, str):
            return type(value)()
        if value[:1].isdigit() and self._random.random() < 0.8:
            return self._random.choice(QUANTITIES)
        return self._random.choice([value.lower(), value.upper(), "", *self._random.sample(WORDS, 9)])

    def _spoil_value(self, root):
        parent, key = self._random.choice(list(_places(root)))
        action = self._random.choices(["replace", "remove", "copy"], [7, 2, 1])[0]
        if action == "replace":
            parent[key] = self._like(parent[key])
        elif action == "remove":
            del parent[key]
        elif isinstance(parent, list):
            parent.append(copy.deepcopy(parent[key]))
        else:
            parent[self._random.choice(WORDS)] = parent.pop(key)

    def _resolve(self, schema):
        reference = schema.get("allOf", [schema])[0].get("$ref")
        return self._schemas[reference.rpartition("/")[2]] if reference else schema

    def _invent(self, schema):
        """A value of the right type, with its required fields and a few others."""
        schema = self._resolve(schema)
        if "enum" in schema:
            return self._random.choice([*schema["enum"], ""])
        if "oneOf" in schema:
            return self._random.choice([1, 80, "1", "a", "1Gi"])
        if "properties" in schema:
            share = 1.5 / len(schema["properties"])
            return {key: self._invent(member) for key, member in schema["properties"].items()
                    if key in schema.get("required", []) or self._random.random() < share}
        if "additionalProperties" in schema:
            return {self._random.choice(["a", "cpu"]): self._invent(schema["additionalProperties"])}
        if schema["type"] == "array":
            return [self._invent(schema["items"]) for _ in range(self._random.choice([0, 1, 1, 1, 2]))]
        choices = {"boolean": [True, False], "integer": NUMBERS[:8], "object": [{}],
                   "string": ["a", "a", "b", self._random.choice(WORDS)]}
        return self._random.choice(choices[schema["type"]])

    def _add_field(self, target, schema):
        """Descends at random through what is there, and sets one field that the schema allows."""
        properties = schema["properties"]
        deeper = []
        for key, value in target.items():
            member = self._resolve(properties[key])
            inner = self._resolve(member.get("items", member))
            if "properties" in inner:
                weight = 4 if key in ("spec", "containers") else 1
                deeper += [(value[0] if isinstance(value, list) else value, inner)] * weight
        if deeper and ("spec" in target or self._random.random() < 0.5):
            self._add_field(*self._random.choice(deeper))
        else:
            key = self._random.choice(sorted(properties))
            target[key] = self._invent(properties[key])

    def _spoil_text(self, text):
        lines = text.splitlines(keepends=True)
        number = self._random.randrange(len(lines))
        line = lines[number]
        column = self._random.randrange(len(line))
        key = line.partition(": ")[0] if ": " in line else line[:line.find("- ") + 1]
        action = self._random.choices(["line", "prologue", "epilogue", "cut"], [16, 2, 2, 1])[0]
        if action == "prologue":
            return self._random.choice(PROLOGUES) + text
        if action == "epilogue":
            return text + self._random.choice(EPILOGUES)
        if action == "cut":
            return text[:self._random.randrange(len(text))]

        respelt = f"{key}{':' * (': ' in line)} {self._random.choice(SPELLINGS)}\n"
        with_character = line[:column] + self._random.choice(CHARACTERS) + line[column:]
        lines[number] = self._random.choice([
            "", line * 2, " " + line, "  " + line, line[2:], "#" + line, line.replace("  ", "\t", 1),
            line.replace("- ", "  ", 1), line.replace(": ", ":", 1), line[:column] + line[column + 1:],
            line.title(), *[respelt] * 6, *[with_character] * 4])
        return "".join(lines)
