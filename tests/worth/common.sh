# shellcheck shell=bash
# What the tests of profiles share.
# shellcheck source=../checks.sh
source "$(dirname "$0")/../checks.sh"

# satisfies FILE EXPRESSION...: each is true in Python, where the members of the JSON are variables.
satisfies() {
    python3 -IS - "$@" <<'END' || fail "$1 is not as expected"
import json, math, sys
members = json.load(open(sys.argv[1]))
members["near"] = lambda value, wanted: math.isclose(value, wanted, rel_tol=1e-4, abs_tol=1e-6)
failed = [each for each in sys.argv[2:] if not eval(each, members)]
sys.exit("\n".join(failed) or None)
END
}
