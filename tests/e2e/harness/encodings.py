"""One text, as editors and shells save it."""

import codecs


def crlf(text):
    return text.replace("\n", "\r\n")


SAVED_AS = {
    "UTF-8 with a BOM": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: crlf(text).encode(),
    "Notepad": lambda text: crlf(text).encode("utf-8-sig"),
    "PowerShell": lambda text: codecs.BOM_UTF16_LE + crlf(text).encode("utf-16-le"),
    "UTF-16 BE": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "no final newline": lambda text: text.rstrip("\n").encode(),
    "blank lines around": lambda text: f"\n\n{text}\n\n".encode(),
}
YAML_SAVED_AS = SAVED_AS | {
    "comments": lambda text: ("# saved by hand\n" + text.replace(":\n", ":  # é\n")).encode(),
    "empty documents": lambda text: f"---\n# nothing\n---\n{text}---\n".encode(),
    "directive and end mark": lambda text: f"%YAML 1.1\n---\n{text}...\n".encode(),
}
