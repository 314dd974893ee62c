#!/bin/bash
# `sinew worth` on stored profiles: made-up ones whose answers are known, damaged ones, and
# version_1.json, a real one that every later release must open.
# Labels: sanitize
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"

stored=$root/tests/worth/version_1.json

# invent ELAPSED FORMULA COMPUTING...: writes a profile on 10 µs and 1 GB/s. The formula gives the
# seconds with the latency times l and a byte's time times b. There are two ranks on each host if
# there are more than two, and each sends to the next host.
invent() {
    python3 -IS - "$@" >profile <<'END'
import json, sys
elapsed, formula, *computing = sys.argv[1:]
factors, size = [0, 0.25, 1, 4, 16, 128], len(computing)
each = 2 if size > 2 else 1
print(json.dumps({
    "format": "sinew-profile", "version": 1, "command": "./app", "state": "finished",
    "network": {"kind": "udp", "latency_seconds": 1e-5, "bytes_per_second": 1e9},
    "factors": factors, "a later member": 1,
    "ranks": [{"host": rank // each, "host_name": "node", "elapsed_ns": float(elapsed) * 1e9,
               "computing_ns": float(seconds) * 1e9, "calls": [["send", 8, 2, 16]],
               "peers": [[(rank + each) % size, 2, 16]],
               "shadow_ns": [eval(formula) * 1e9 for l in factors for b in factors]}
              for rank, seconds in enumerate(computing)]}))
END
}

answer() {
    expect 0 sinew worth profile --json "$@"
}

refuses() {
    expect "$1" sinew worth "${@:3}"
    holds err "$2"
    [[ ! -s out ]] || fail "it printed an answer too"
}

test_the_first_version_opens() {
    cp "$stored" profile
    answer --latency 100us --bandwidth 300Mb/s
    satisfies out 'bound_by == "latency" and len(ranks) == 2' 'near(measured_seconds, 0.719461)' \
        '0.09 < predicted_seconds < 0.22 and pairs[0]["count"] == 464'
}

test_each_bound_is_named() {
    while read -r cause formula computing; do
        # shellcheck disable=SC2086 # One word for each rank.
        invent 10 "$formula" $computing
        expect 0 sinew worth profile
        holds out "Bound by $cause: "
    done <<'END'
latency 4+5*l+b 4 4
bandwidth 4+l+5*b 4 4
imbalance 9+l 9 3
computing 9+l 9 8
END
}

test_a_prediction_is_weighed_against_its_cost() {
    invent 10 '4+4*l+2*b' 4 4
    answer --latency 5us --node-price 3000 --upgrade-price 300
    satisfies out 'near(predicted_seconds, 8) and near(speedup, 1.25)' \
        'predicted_seconds_range[0] < 8 < predicted_seconds_range[1] < 8.5' \
        'target == {"latency_seconds": 5e-6, "bytes_per_second": 1e9}' \
        'near(cost, 0.1) and near(break_even_price, 750) and worth_it == "yes"' \
        'near(more_nodes_speedup, 10 / (6 + 4 / 1.1)) and near(best_speedup, 2.5)' \
        'near(shares["latency"], 0.4) and near(ranks[1]["transfer_seconds"], 6)'
    answer --bandwidth 200MB/s --cost=-50%
    satisfies out 'near(predicted_seconds, 18) and near(break_even_cost, 10 / 18 - 1)'
    expect 0 sinew worth profile --latency 5 us --cost 40 %
    holds out "it would take 8 s"
    holds out "Not worth it"
    holds out "breaks even if it adds 25 %"
    answer --latency 0 us --node-price 3 k --upgrade-price 300 EUR
    satisfies out 'near(predicted_seconds, 6) and near(cost, 0.1)'
    expect 0 sinew worth profile --latency 5us --cost 25%
    holds out "Too close to call"
    expect 0 sinew worth profile --latency 10ms
    holds out "slower than any that the profile followed"
}

test_waiting_and_unexplained_time_are_no_gain() {
    invent 10 '6+0.1*l' 6 1
    answer --latency 0 --bandwidth 1000Tb/s
    satisfies out 'near(predicted_seconds, 9.9) and predicted_seconds_range[0] > 9.7' \
        'near(ranks[1]["waiting_seconds"], 5) and "not explained" in words["cautions"][0]'
}

test_latency_that_may_be_polling_has_a_caution() {
    invent 10 '4+5*l+b' 4 4
    expect 0 sinew worth profile
    lacks out "polls"
    sed -i 's/"send"/"get"/g' profile
    expect 0 sinew worth profile
    holds out "If the program polls"
}

test_hidden_transfers_show_on_a_slower_network() {
    invent 6 'max(6,b)' 6 6
    answer --bandwidth 100MB/s
    satisfies out 'predicted_seconds_range[0] <= 10 <= predicted_seconds_range[1]' \
        '10 <= predicted_seconds < 11 and bound_by == "computing"'
}

test_ranks_share_their_hosts_link() {
    invent 9.02 '1+4*b' 1 1 1 1
    answer --bandwidth 2GB/s
    satisfies out 'near(predicted_seconds, 5.02)'
}

test_a_measured_network_gives_what_is_not_typed() {
    invent 10 '4+4*l+2*b' 4 4
    local line='"seconds": 5e-6, "seconds_per_byte": 5e-10'
    cat >result.json <<END
{"format": "sinew-bench", "version": 1, "libraries": [{"latency_seconds": 5e-6, "bytes_per_second": 2e9,
 "fit": {"lines": [{"from_bytes": 0, $line}, {"from_bytes": 8, $line}, {"from_bytes": 16, $line}]}}]}
END
    answer --network result.json
    satisfies out 'near(predicted_seconds, 7)'
    answer --latency 10us --network .
    satisfies out 'near(predicted_seconds, 9)'
    refuses 2 'which is an input' profile --network . --html result.json --force
    refuses 1 'profile is not a sinew-bench file' profile --network profile
    refuses 1 'result.json is not a sinew-profile file' result.json
}

test_bad_options_are_refused() {
    refuses 2 'write 10Gb/s for bits, or 10GB/s for bytes' "$stored" --bandwidth 10G
    refuses 2 '--latency is "2"; it takes a time with its unit' "$stored" --latency 2
    refuses 2 'write 3000 or 3.00' "$stored" --latency 1us --node-price 3.000€
    refuses 2 'needs a network' "$stored" --cost 2%
    refuses 2 'needs --node-price' "$stored" --latency 1us --upgrade-price 400
    refuses 2 'give one of them' "$stored" --latency 1us --upgrade-price 4 --node-price 9 --cost 2%
    refuses 2 'at least 0.01' "$stored" --latency 1us --upgrade-price 4 --node-price 0
    refuses 2 'no profile given'
    refuses 2 'takes one profile' "$stored" "$stored"
}

test_bad_files_are_named_and_refused() {
    head -c 300 "$stored" >short
    refuses 1 'short is truncated' short
    refuses 1 'cannot read absent' absent
    sed 's/"version":1/"version":2/' "$stored" >newer
    refuses 1 'newer is from a newer Sinew' newer
    sed 's/"elapsed_ns":[0-9]*/"elapsed_ns":0/g' "$stored" >unborn
    refuses 1 'unborn holds no time yet' unborn
    for edit in 's/"shadow_ns":\[/&1,/' 's/"shadow_ns":\[[0-9]*/"shadow_ns":["1"/' 's/0.25,1.0/1.0,0.25/' \
        's/"peers":\[\[1/"peers":[[2/' 's/"host":1/"host":-1/' 's/"computing_ns":/&-/' \
        's/"latency_seconds":[^,]*/"latency_seconds":0/' 's/"ranks":.*/"ranks":[]}/'; do
        sed "$edit" "$stored" >damaged
        refuses 1 'damaged is damaged: ' damaged
    done
}

test_names_stay_text() {
    sed 's|"host1"|"</script><b id=x>\\u001b[2J"|; s|"command":"|&<img src=x>|' "$stored" >profile
    expect 0 sinew worth profile --latency 1us --cost 2% --html page.html
    holds out '</script><b id=x>?[2J'
    lacks page.html '<b id=x>'
    lacks page.html '<img src=x>'
    holds page.html '"over_latency":[{'
    refuses 1 'page.html exists; --force replaces it' profile --html page.html
    refuses 2 'which is an input' profile --html ./profile --force
    expect 0 sinew worth profile --html page.html --force
}

run_tests
