#!/bin/bash
# A browser draws the whole report from the one file, and names stay text.
# shellcheck source=../checks.sh
source "$(dirname "$0")/../checks.sh"

command -v chromium >/dev/null || skip "Chromium is not installed"

test_the_page_is_drawn_and_names_stay_text() {
    local stored=$root/tests/cli/bench_result_1.json file='<u>file&amp;.json'
    sed 's|"host2"|"</script><i id=planted>"|' "$stored" >"$file"
    expect 0 sinew bench report "$stored" "$file" -o page.html
    expect 0 chromium --headless --no-sandbox --disable-gpu --disable-background-networking \
        --host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir="$PWD/profile" \
        --enable-logging=stderr --dump-dom "file://$PWD/page.html"
    lacks err CONSOLE
    sed '/<script/,$d' out >shown
    holds shown 'Slow with every other host: &lt;/script&gt;&lt;i id=planted&gt;.'
    holds shown 'How and where it was measured: &lt;u&gt;file&amp;amp;.json'
    holds shown '10 of 10 (10 only fail)'
    lacks shown '<i id'
    lacks shown NaN
    lacks shown undefined
    if ! grep -qF 'built without Chart.js' shown; then
        equal "$(grep -o '<canvas [^>]*width=' shown | wc -l)" 8
    fi
}

run_tests
