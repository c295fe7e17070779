"""What a token, a key or a password looks like, and which files hold them."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import PurePosixPath

CREDENTIAL_FILE = re.compile(
    r"""(?:^|/)(?: \.env(?:[-._].*|rc)? | [^/]*\.env | [._]netrc | \.(?:pypirc|npmrc|pgpass)
    | \.(?:git-credentials|htpasswd|boto|s3cfg|dockercfg) | id_(?:rsa|dsa|ecdsa|ed25519)[^/.]*
    | [^/]*\.(?:pem|key|p12|pfx|ppk|jks|keystore|kdbx|token|secrets?) | kaggle\.json | kubeconfig
    | (?:[^/]*[-._])?(?:credentials?|secrets?|token|passwords?|api[-_]?keys?|service[-_]account)
      (?:\.(?:json|toml|ya?ml|ini|cfg|conf|txt|csv))?
    | \.(?:ssh|aws|gnupg|kube|docker|azure)/.*
    )$""",
    re.VERBOSE | re.IGNORECASE,
)
PRIVATE_KEY = r"-----BEGIN\ [A-Z ]*PRIVATE\ KEY(?:\ BLOCK)?-----"
# In each, the last group that matched is the secret.
SHAPES = re.compile(
    rf"""(?:(?<![\w.%@$-])|(?<=:-)|(?<=\\[nt]))(
        (?:sk-|glpat-|xox[abeprs]-|pypi-|dckr_pat_|github_pat_)
            (?=(?:[\w-]*?[A-Z\d]){{3}})[\w-]{{6,}}
      | (?:hf|gh[pousr]|npm|gsk|r8|[sr]k_(?:live|test))_
            (?=(?:[a-z]*[A-Z\d]){{4}}|[a-zA-Z\d]{{24}})[a-zA-Z\d]{{6,}}\b
      | (?:AKIA|ASIA)[A-Z\d]{{16}}\b | AIza[\w-]{{30,}} | eyJ[\w-]{{8,}}\.[\w-]{{8,}}\.[\w-]*
    )
    | {PRIVATE_KEY} (?=[\s\S]{{0,200}}?[A-Za-z\d+/]{{20}})
        ((?:(?!-----)[\w\s+/=:,\\"'#;-])+)
    | ://[^\s/:@"']*:([^\s/@"'$]{{3,}})@ | ://([\w-]{{20,}})@
    | hooks\.slack\.com/services/([\w/]+)
    | \b(?:Bearer|Authorization:\ *(?:[Bb]earer|Basic|[Tt]oken))\ +(?![a-z]+\b(?![-.]\w))
        ([\w.~+/=-]{{6,}})
    | \s(?:-u|--user)[ =]["']?[\w.@-]+:(?!\d+\s)([^\s"'$]{{4,}})""",
    re.VERBOSE | re.ASCII,
)
# A lookahead, since the value of an innocent name may hold another assignment.
ASSIGNMENT = re.compile(
    r"""(?<![\w.%@$!-])(?=(?P<name>[-\w.]{3,80}+)
    (?P<sign>(?:\\?["'])?\]?(?:\ *:\ *(?:str|bytes))?[ \t]*(?::-|:=|=>|[:=])[ \t]* | ["'],\ * | \ +)
    (?: [bru]?\\?(?P<quote>["'])(?P<quoted>[^"'\\\n]{4,500})\\?(?P=quote)
      | (?P<bare>\w[\w+/=.~@!#%^*-]{3,500}+)(?![(\[$]) ))""",
    re.VERBOSE | re.ASCII,
)
MENTION = re.compile(r"token|key|secret|pass|pwd|credential|auth|pat\b", re.IGNORECASE)
# These match a name whose words are in lower case and joined by underscores.
SURE_NAME = re.compile(
    r"(?:^|_)(?:secret|pass_?phrase|credentials?)$ | passw(?:or)?d$"
    r"| (?:^|_)(?:api|access|secret|private|auth|license|signing|encryption)_?(?:key|token)$"
    r"| (?:^|_)(?:hf|hub|gh|github|gitlab|bearer|refresh|session|oauth|bot|slack)_token$",
    re.VERBOSE,
)
# A lexer has tokens, a dictionary keys, and a compiler passes.
LIKELY_NAME = re.compile(r"(?:^|_)(?:token|key|pass|pwd|auth|pat)$")
INNOCENT_NAME = re.compile(r"cache|hash|sort|primary|public|(?:^|_)(?:bos|eos|pad|unk)_")
NO_VALUE = re.compile(r"^(?:[$<{%/~]|\.\.?/|x+$|(?i:none|null|true|false|nothing)$)|\$[{(]")
SETTING = re.compile(r"""(?m)(?:[=:]|\bpassword\b)[ \t]*["']?([^\s"']{6,})|^([^\s=:]{8,}=*)$""")
PLAIN_WORD = re.compile(r"[a-z_]{,11}")
CHOSEN_PASSWORD = re.compile(r"[A-Za-z]{7,}\d+!?")
SHORTEST, SHORTEST_RANDOM = 6, 8


def is_credential_file(name: str, data: bytes) -> bool:
    is_key = re.match(rb"\s*" + PRIVATE_KEY.encode(), data)
    return bool(is_key or CREDENTIAL_FILE.search(PurePosixPath(name).as_posix()))


@lru_cache(maxsize=16)  # Each trial of a report asks again, and a result may be large.
def spans(text: str) -> tuple[tuple[int, int], ...]:
    """Where the text has a secret that tells itself by its shape, or by what it is called."""
    return tuple(_spans(text))


def _spans(text: str) -> Iterator[tuple[int, int]]:
    for found in SHAPES.finditer(text):
        if not NO_VALUE.search(found[found.lastindex or 0]):
            yield found.span(found.lastindex or 0)
    for line in re.finditer(r".+", text):
        if MENTION.search(line[0]):
            for found in filter(_assigns_a_secret, ASSIGNMENT.finditer(text, *line.span())):
                yield found.span("quoted" if found["quote"] else "bare")


def in_text(text: str) -> set[str]:
    return {text[start:end] for start, end in spans(text)}


def in_environment(environment: Mapping[str, str]) -> set[str]:
    return {value for name, value in environment.items() if _is_secret(name.upper(), value)}


def settings(text: str) -> set[str]:
    """Of a credential file, all that may be secret, whatever it is called."""
    values = (found[1] or found[2] for found in SETTING.finditer(text))
    return {value for value in values if not NO_VALUE.search(value)}


def _assigns_a_secret(found: re.Match[str]) -> bool:
    name, sign, value = found["name"], found["sign"], found["quoted"] or found["bare"]
    is_flag = name.startswith("--")
    if not sign.strip():  # As in `--token VALUE` and `#define API_KEY "VALUE"`.
        is_literal = is_flag or (name.isupper() and bool(found["quote"]))
        return is_literal and _is_secret(name, value)
    if "," in sign:  # As in `setenv("HF_TOKEN", "VALUE")`, but not in a list of names.
        return name.isupper() and not value.isupper() and _is_secret(name, value)
    if found["quote"] or is_flag or (sign in ("=", ":-") and name.isupper()):
        return _is_secret(name, value)
    # Without quotes it may be a variable, as in `password=password`.
    has_digits = bool(re.search(r"\d", value)) and not re.search(r"[a-z][._][a-z]", value)
    return has_digits and _is_secret(name, value)


def _is_secret(name: str, value: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[-.]", "_", name).lower().rstrip("_0123456789")
    if len(value) < SHORTEST or NO_VALUE.search(value):
        return False
    if SURE_NAME.search(words):
        return "pass" in words or " " not in value
    if not LIKELY_NAME.search(words) or INNOCENT_NAME.search(words):
        return False
    if not re.fullmatch(r"[\w+/=.~:@!#-]+", value):
        return False
    is_variable = name.isupper() or name.startswith("--")
    if is_variable and words.endswith(("token", "key")) and not PLAIN_WORD.fullmatch(value):
        return True
    if words.endswith(("pass", "pwd")) and not is_variable and CHOSEN_PASSWORD.fullmatch(value):
        return True
    is_mixed = len(re.findall(r"\d", value)) > 2 and bool(re.search("[A-Za-z]", value))
    is_code = bool(re.match(r"0x|_Z", value) or re.search(r"[a-z]{4}[._]", value))
    return len(value) >= SHORTEST_RANDOM and is_mixed and not is_code
