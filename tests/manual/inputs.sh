#!/usr/bin/env bash
# Writes small synthetic versions of the files that the manual's commands name.

printf '%s\n' time,link,country,video,viewer \
  2026-01-05T10:00:00Z,a,US,v1,ann \
  2026-01-05T10:05:00Z,b,JP,v2,bob >clicks.csv
printf '%s\n' timestamp,value 2026-01-05T10:00:00Z,12 2026-01-05T10:30:00Z,15 >totals.csv
printf '%s\n' video,viewer,stars v1,bob,1 v2,ann,5 >ratings.csv
printf '%s\n' id,views v1,100 v2,20 >videos.csv
printf '1\tUS\n2\t\\N\n' >clicks.txt

echo '{"time": "2026-01-05T10:00:00Z", "link": "a", "country": "US"}' >clicks.jsonl
gzip --keep clicks.jsonl

echo '192.0.2.1 - - [05/Jan/2026:10:00:00 +0000] "GET /a?b=1 HTTP/1.1" 200 512 "-" "Synthetic/1.0"' >access.log
printf '%s\n' '#Fields: date time cs-uri-stem sc-status cs(Referer)' \
  '2026-01-05 10:00:00 /A 200 https://example.com/' >u_ex260105.log

sqlite3 site.db <examples/video-site.sql
