#!/usr/bin/env bash
# A video site, on synthetic data: from SQLite to a catalog, from clicks to category weights,
# and from both to a viewer's pages.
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

step "Fill SQLite with trending videos from eight regions, and an hour of clicks"
sqlite3 "$work/site.db" <<'SQL'
CREATE TABLE categories (n, name);
INSERT INTO categories VALUES (0, 'music'), (1, 'gaming'), (2, 'news'), (3, 'cooking'), (4, 'chess');

-- 24,000 rows for 20,000 videos: some trend in two regions.
CREATE TABLE trending AS
WITH RECURSIVE rows (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM rows WHERE i < 23999)
SELECT 'v' || (i % 20000) AS id,
       substr('USGBDEFRBRINJPKR', 1 + 2 * (i / 3000), 2) AS region,
       name AS category,
       'Video ' || (i % 20000) AS title,
       10000000 / (10 + i * 7919 % 9973) AS views
FROM rows JOIN categories ON n = i % 5;

-- The site has moved from news to music in the last half hour. Ann likes chess.
CREATE TABLE clicks AS
WITH RECURSIVE ages (age) AS (SELECT 0 UNION ALL SELECT age + 1 FROM ages WHERE age < 3599)
SELECT strftime('%s', 'now') - age AS time,
       CASE WHEN age % 60 = 0 THEN 'ann' ELSE 'guest' || (age % 7) END AS viewer,
       CASE WHEN age % 60 = 0 THEN 'chess'
            WHEN age % 4 = 0 THEN 'gaming'
            WHEN age < 1800 THEN 'music'
            ELSE 'news' END AS category
FROM ages;
SQL

step "Load the catalog; a real site does this after each pull"
"$bin" catalog load videos --strict --sqlite "$work/site.db" \
    --query 'SELECT id, category, views, title, region FROM trending' \
    --id-column id --category-column category --score-column views

step "Count the clicks, for the site and for each viewer"
sqlite3 -csv -header "$work/site.db" 'SELECT * FROM clicks' >"$work/clicks.csv"
"$bin" policy site --half-life 15m >/dev/null
for name in site 'viewer:{viewer}'; do
    "$bin" ingest "$work/clicks.csv" --strict --distribution "$name" --bin-column category --time-column time
done
"$bin" show site

page() {
    "$bin" feed videos -k 24 --viewer ann \
        --distribution site --share 2 --distribution viewer:ann --share 1 "$@"
}

step "Ann's home page: two parts the site's taste, one part her own"
page | tee "$work/first"

step "Ann scrolls through nine more pages"
{
    grep -Eo '^v[0-9]+' "$work/first"
    for _ in {2..10}; do
        page --json | grep -Eo '"id":"[^"]+"' | cut -d'"' -f4
    done
} >"$work/served"
distinct=$(($(sort -u "$work/served" | wc -l)))
echo "$distinct different videos on 10 pages of 24"
((distinct == 240)) || fail "a video came twice, or a page was short"
