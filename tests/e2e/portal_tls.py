"""A certificate for a test's portal, on the drive that all hosts share."""

from hosts import DRIVE, Host

CERTIFICATE = DRIVE / "portal.pem"
KEY = DRIVE / "portal.key"
TLS_TABLE = f"""
[portal]
listen = "0.0.0.0:8443"
certificate = "{CERTIFICATE}"
key = "{KEY}"
"""
NEW_KEY = ["openssl", "genpkey", "-algorithm", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]


def certify(host: Host, names: str, key: str | None = None) -> None:
    """`names` is such as "DNS:manager,IP:10.77.0.1". Without `key` it makes a new one."""
    host.path(KEY).write_text(key or host.root.run(*NEW_KEY).stdout)
    host.script(f"openssl req -x509 -key {KEY} -subj /O=test -addext subjectAltName={names} -out {CERTIFICATE}\n"
                f"chmod a+r {CERTIFICATE}; chown gangway {KEY}; chmod 600 {KEY}")


def reconfigure(manager: Host, settings: str) -> str:
    """Replaces pool.toml, and gives the reload's warnings."""
    (manager.root.home / "pool.toml").write_text(settings)
    return manager.root.gangway("admin", "reload").stderr
