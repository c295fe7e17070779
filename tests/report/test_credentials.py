"""Secrets are crossed out, and code that only resembles them is not."""

import re

import pytest
from support import corpus_bytes

from irreduce.report.credentials import in_environment, is_credential_file
from irreduce.report.privacy import Privacy

NOBODY = Privacy("", "")


@pytest.mark.parametrize(
    "marked",
    [
        'API_KEY = "«made-up-value»"',
        'connect(key="«sk-MADEUP»")',
        "HF_TOKEN=«madeup-value» python {}",
        "export DB_PASSWORD='«hunter2»'",
        ': "${WANDB_API_KEY:-«0a1b2c3d4e»}"',
        "tool --token «0a1b2c3d4e» --api-key=«madeupvalue» {}",
        'os.environ["AWS_SECRET_ACCESS_KEY"] = "«made/Up+Value»"',
        'ENV["GITHUB_TOKEN"] = "«madeupvalue»"',
        'setenv("MY_TOKEN", "«made0up»", 1);',
        '#define LICENSE_KEY "«MADE-UP-1»"',
        '{"clientSecret": "«madeupvalue»"}',
        r'"apiKey = \"«madeupvalue»\"\n",',
        "SERVICE_KEY=«MadeUpValue»",
        "password: «hunter2»",
        '{"pwd": "«correcthorse9»"}',
        "# the old one was «ghp_MADEUP000»",
        "git clone https://me:«hunter2»@example.com/a",
        "curl -u me:«hunter2» -H 'Authorization: Bearer «made0up»'",
        r'@s = constant [10 x i8] c"«hf_MADEUP»\00"',
        "-----BEGIN RSA PRIVATE KEY-----\n«MadeUpMadeUpMadeUpMadeUp+/=»\n-----END",
    ],
)
def test_a_secret_is_crossed_out_at_its_length(marked):
    crossed = re.sub("«(.*?)»", lambda secret: "x" * len(secret[1]), marked)
    text = re.sub("[«»]", "", marked)
    assert (NOBODY.scrubbed(text), NOBODY.masked(text.encode())) == (crossed, crossed.encode())


@pytest.mark.parametrize(
    "text",
    [
        "%token = call token (...) @llvm.julia.gc_preserve_begin(ptr %key1234567)",
        "sorted(rows, key=lambda row: row[0], token=next_token2)",
        'tokenizer(eos_token="<|endoftext|>", max_tokens=100000, key="layer_10.weight_20")',
        "from huggingface_hub import hf_hub_download as hf_download  # sk-learn-style",
        "login(password=password, api_key=settings.api_key2, secret=read_secret())",
        'HF_TOKEN=$1 API_KEY="${KEY}" PASS=instcombine opt --pass=mem2reg',
        "call @_ZN5Lexer9nextTokenEv  ; sha256 9f86d081884c7d659a2feaa0c55ad015",
        'if "-----BEGIN PRIVATE KEY-----" in text: pass',
        'CACHE_KEY = "9f86d081884c7d659a2feaa0c55ad015"; GROUP_KEY = "timestamp"',
        'run({"pass": "float2int"})',
        "error: expected token: identifier",
        "docker run -u 1000:1000 image",
    ],
)
def test_innocent_code_stays(text):
    assert NOBODY.crossed(text) == text


def test_a_real_module_has_no_secret():
    assert NOBODY.secrets_in(corpus_bytes("jl-token-dominance/greenhouse.ll.xz")) == set()


def test_only_secret_variables_of_the_environment_count():
    environment = {
        "CI_JOB_TOKEN": "made-up-1",
        "PWD": "/data/run12345",
        "SSH_AUTH_SOCK": "/tmp/agent.12345",
        "TOKENIZERS_PARALLELISM": "enabled",
    }
    assert in_environment(environment) == {"made-up-1"}


def test_credential_files_are_told_from_programs():
    private = [".env", "a/.env.local", "prod.env", ".netrc", "id_rsa", ".aws/config", "token.txt"]
    public = ["env.sh", "secrets.py", "tokenizer.json", "keys.jl", "environment.yml"]
    assert [name for name in private + public if is_credential_file(name, b"")] == private
    assert is_credential_file("deploy", b"-----BEGIN OPENSSH PRIVATE KEY-----\n")
