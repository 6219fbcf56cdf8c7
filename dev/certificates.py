"""The throwaway keys and certificates of one control plane."""

import shutil
import subprocess
from pathlib import Path

from dev import DevError, tools

# Named with -config, so that nothing depends on where a given openssl looks for its own settings.
SETTINGS = """\
[req]
distinguished_name = subject
[subject]
[ca]
basicConstraints = critical, CA:TRUE
keyUsage = critical, keyCertSign
subjectKeyIdentifier = hash
[server]
keyUsage = critical, digitalSignature
extendedKeyUsage = serverAuth
subjectAltName = IP:127.0.0.1, DNS:localhost
authorityKeyIdentifier = keyid
[client]
keyUsage = critical, digitalSignature
extendedKeyUsage = clientAuth
authorityKeyIdentifier = keyid
"""


def generate(folder: Path, prefix: Path) -> None:
    """Writes NAME.key and NAME.crt for `ca`, `server` and `client` (an administrator), and accounts.key."""
    program = shutil.which("openssl", path=tools.environment(prefix)["PATH"])
    if program is None:
        raise DevError(f"openssl is neither in {prefix / 'bin'} nor on PATH")

    def openssl(*arguments: str) -> None:
        done = subprocess.run([program, *arguments], cwd=folder, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise DevError(f"openssl {arguments[0]} failed: {done.stderr.strip()}")

    (folder / "openssl.cnf").write_text(SETTINGS)
    for name in ("ca", "server", "client", "accounts"):
        openssl("ecparam", "-name", "prime256v1", "-genkey", "-noout", "-out", f"{name}.key")
    request, lifetime = ["req", "-new", "-config", "openssl.cnf"], ["-days", "30"]
    openssl(*request, *lifetime, "-x509", "-extensions", "ca", "-key", "ca.key", "-subj", "/CN=ca", "-out", "ca.crt")
    signing = ["-CA", "ca.crt", "-CAkey", "ca.key", "-CAcreateserial", "-extfile", "openssl.cnf", *lifetime]
    for name, subject in (("server", "/CN=localhost"), ("client", "/O=system:masters/CN=certified")):
        openssl(*request, "-key", f"{name}.key", "-subj", subject, "-out", f"{name}.csr")
        openssl("x509", "-req", "-in", f"{name}.csr", *signing, "-extensions", name, "-out", f"{name}.crt")
