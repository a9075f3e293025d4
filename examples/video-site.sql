-- The database of a synthetic video site: 4,000 videos that trend in eight regions, and two weeks
-- of clicks. Every run makes the same rows, with times counted back from now.
--
--     sqlite3 site.db <examples/video-site.sql

CREATE TEMP TABLE regions (n, code);
INSERT INTO regions VALUES (0, 'US'), (1, 'GB'), (2, 'DE'), (3, 'FR'), (4, 'BR'), (5, 'IN'), (6, 'JP'), (7, 'KR');
CREATE TEMP TABLE topics (n, name);
INSERT INTO topics VALUES (0, 'music'), (1, 'gaming'), (2, 'news'), (3, 'cooking'), (4, 'chess');

-- A video's number is its home region + 8 × its topic + 40 × its rank among those that share both.
-- Ten ranks in a row are the episodes of one channel.
CREATE TEMP TABLE numbered AS
WITH RECURSIVE numbers (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n < 3999)
SELECT n, n % 8 AS home, n / 8 % 5 AS topic, n / 40 AS rank FROM numbers;

CREATE TABLE videos (id TEXT PRIMARY KEY, title, channel, categories, seconds, views, published);
INSERT INTO videos
SELECT 'v' || v.n,
       'Episode ' || (rank % 10 + 1),
       name || '-' || lower(code) || '-' || (rank / 10 + 1),
       name || CASE WHEN v.n % 7 = 0 THEN '|live' ELSE '' END,
       30 + v.n * 7919 % 1800,
       1000000 / (10 + rank + v.n * 31 % 50),
       strftime('%Y-%m-%dT%H:%M:%SZ', 'now', '-' || (15 + v.n * 13 % 60) || ' days')
FROM numbered AS v JOIN regions ON regions.n = home JOIN topics ON topics.n = topic;

-- Each video trends at home, and the first channels of the US trend everywhere.
CREATE TABLE trending AS
SELECT 'v' || v.n AS id, code AS region
FROM numbered AS v JOIN regions ON regions.n = home OR (home = 0 AND rank < 10);

-- A visit is three clicks by one of 2,000 viewers. They mostly keep to their region and to one
-- topic, prefer the low ranks, and often go on to the next episode. r is a pseudo-random number.
CREATE TABLE clicks AS
WITH RECURSIVE steps (i, r, viewer, video) AS (
    SELECT -1, 12345, 0, 0
    UNION ALL
    SELECT i + 1,
           r * 48271 % 2147483647,
           (i + 1) / 3 * 761 % 2000,
           CASE WHEN (i + 1) % 3 > 0 AND r % 5 < 2 AND video / 40 % 10 < 9 THEN video + 40
                WHEN r / 5 % 6 = 0 THEN 8 * (r / 30 % 5) + 40 * (r / 150 % 10)
                ELSE (i + 1) / 3 * 761 % 8
                     + 8 * (CASE WHEN r / 30 % 4 = 0 THEN r / 120 ELSE (i + 1) / 3 * 761 % 2000 / 8 END % 5)
                     + 40 * ((r / 600 % 100) * (r / 60000 % 100) / 100)
           END
    FROM steps WHERE i < 11999
)
SELECT strftime('%s', 'now') - (4000 - i / 3) * 300 + i % 3 * 90 AS time,
       'viewer' || viewer AS viewer,
       code AS region,
       'v' || video AS video
FROM steps JOIN regions ON n = viewer % 8 WHERE i >= 0 ORDER BY i;
