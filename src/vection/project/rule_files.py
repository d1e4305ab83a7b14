"""Add vection's rules to the `.gitignore`, `.dvcignore` and `.gitattributes` files that a user has."""

RULE_FILES = (".gitignore", ".dvcignore", ".gitattributes")


def with_rules(name: str, theirs: bytes, ours: bytes) -> bytes:
    """Merge vection's missing rules into the user's `.gitignore`, `.dvcignore` or `.gitattributes` text.

    Args:
        name: the file's name, one of `RULE_FILES`.
        theirs: the content of the user's file; empty if there is none.
        ours: the content of that file in a new project.
    """
    if not theirs:
        return ours
    our_rules = [line for line in ours.splitlines() if line and not line.startswith(b"#")]
    missing = [rule for rule in our_rules if rule not in theirs.splitlines()]
    if not missing:
        return theirs
    block = b"\n".join([b"# vection", *missing, b""])
    if name == ".gitattributes":
        # The last matching line wins, so ours go first and leave the user's, such as Git LFS's, in force.
        return block + b"\n" + theirs
    return theirs + b"\n" + block
