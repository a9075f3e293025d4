#!/usr/bin/env bash
# A video site, on synthetic data: one catalog for eight regions, reloaded from SQLite, that learns
# from clicks and gives each viewer their own pages.
#
# It starts and stops a server of its own. It needs sqlite3, redis-server, and forgettable on
# the PATH or in FORGETTABLE_BIN.
set -euo pipefail

bin=${FORGETTABLE_BIN:-forgettable}
for tool in "$bin" sqlite3; do
    command -v "$tool" >/dev/null || { echo "error: $tool is not installed" >&2; exit 1; }
done

# Settings meant for another server must not reach this one.
unset "${!FORGETTABLE_@}"

work=$(mktemp -d)
server=
finish() {
    if [[ -n $server ]]; then
        kill "$server" 2>/dev/null || true
        wait "$server" || true
    fi
    rm -rf "$work"
}
trap finish EXIT

step() { printf '\n== %s\n' "$1"; }
fail() { echo "error: $1" >&2; exit 1; }

step "Start a server"
: >"$work/log"
"$bin" serve --listen 127.0.0.1:0 --data-dir "$work/data" >>"$work/log" 2>&1 &
server=$!
for _ in {1..300}; do
    url=$(grep -Eom1 'http://127\.0\.0\.1:[0-9]+' "$work/log") && break
    kill -0 "$server" 2>/dev/null || break
    sleep 0.1
done
[[ -n $url ]] || fail "the server did not start: $(cat "$work/log")"
export FORGETTABLE_URL=$url
echo "$url"

step "Fill SQLite with 4,000 videos that trend in eight regions, and two weeks of clicks"
sqlite3 "$work/site.db" <"$(dirname "$0")/video-site.sql"
sql() { sqlite3 -csv "$@"; }

# A video has a row for each region in which it trends. The rows become one item with all of them.
load() {
    "$bin" catalog load videos --strict --sqlite "$work/site.db" \
        --query 'SELECT * FROM videos JOIN trending USING (id)' \
        --id-column id --category-column categories --category-separator '|' --score-column views \
        --attribute-column region --attribute-column channel --attribute-column seconds \
        --published-column published
}

step "Load one catalog for all regions, and set the rules of every page"
load
"$bin" catalog policy videos --max-per channel:2

step "Teach it the clicks; a real site posts each as it happens"
sql -header "$work/site.db" 'SELECT * FROM clicks' |
    "$bin" feedback videos - --strict \
        --item-column video --viewer-column viewer --segment-column region --time-column time

# The filter says what may be shown in a region, and the segment what is popular there.
page() {
    local region=$1
    shift
    "$bin" feed videos --filter "region:$region" --segment "$region" "$@"
}
ids() { page "$@" --fields id --json | grep -Eo '"id":"[^"]+"' | cut -d'"' -f4; }
# Gives a column of the videos whose ids are on standard input.
look_up() { sql "$work/site.db" "SELECT $1 FROM videos WHERE id IN ('$(paste -sd, - | sed "s/,/','/g")')"; }

step "The top five of each region"
for region in US GB DE FR BR IN JP KR; do
    ids "$region" -k 5 --order top >"$work/top"
    echo "$region: $(paste -sd' ' "$work/top")"
    allowed=$(look_up "count(*) FILTER (WHERE id IN (SELECT id FROM trending WHERE region = '$region'))" <"$work/top")
    ((allowed == 5)) || fail "a video is not of the region $region"
done

step "Ann, in Germany, watches four chess videos"
printf '%s\n' viewer,video ann,v34 ann,v434 ann,v834 ann,v1234 |
    "$bin" feedback videos - --item-column video --viewer-column viewer
page DE -k 8 --viewer ann --no-record --explain
chess() { ids DE "$@" --order top --no-record | look_up "sum(categories LIKE 'chess%')"; }
hers=$(chess --viewer ann) strangers=$(chess)
echo "chess videos among the top 24: $hers for her, $strangers for a stranger"
((hers > strangers)) || fail "her taste made no difference"

step "What people watch after the first episode of a channel"
page DE -k 3 --related-to v2 --order top | tee "$work/related"
grep -q '^v42 ' "$work/related" || fail "the second episode is missing"

step "Ann mutes a channel, an editor takes a video down, and the next pull brings a new one"
"$bin" viewer mute ann videos channel:music-de-1
"$bin" catalog block videos v10
sqlite3 "$work/site.db" "
    INSERT INTO videos VALUES ('premiere', 'Premiere', 'newcomer', 'music', 240, 1, strftime('%Y-%m-%dT%H:%M:%SZ', 'now', '-1 minute'));
    INSERT INTO trending VALUES ('premiere', 'DE')"
load

step "Ann scrolls through ten pages"
for _ in {1..10}; do
    ids DE --viewer ann | tee -a "$work/served" | look_up channel | sort | uniq -c >"$work/channels"
    awk '$1 > 2 { exit 1 }' "$work/channels" || fail "a page has more than two videos of one channel"
done
distinct=$(($(sort -u "$work/served" | wc -l)))
echo "$distinct different videos on 10 pages of 24"
((distinct == 240)) || fail "a video came twice, or a page was short"
! grep -Eqx 'v10|v34' "$work/served" || fail "she got a video that is blocked, or that she had watched"
[[ $(look_up "sum(channel = 'music-de-1')" <"$work/served") == 0 ]] || fail "she got the channel that she muted"
grep -qx premiere "$work/served" || fail "the new video was never tried"
echo "the block, the mute and her clicks outlived the reload, and the new video had its trial"
