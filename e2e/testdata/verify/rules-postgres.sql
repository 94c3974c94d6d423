-- Type overrides, hashes, whole copies and arrays of awkward elements compare as equal.
--! on postgres
--! config {hash_key: a-long-enough-key, tables: {rules: [{match: '@.cast_away', hash_columns: [email, pin], types: {free: "decimal(20,4)", n: boolean, d: string, ts: string, tz: string, t: string, fixed: string, f: double, whole: double, ids: string, raw: string, word: binary, doc: json, day: date, at: timestamptz, b: int}}, {match: '@.heap', write: replace}, {match: '@.summary', write: replace}]}}
CREATE TABLE cast_away (id int PRIMARY KEY, email text, pin bigint, free numeric, n int, d date, ts timestamp, tz timestamptz, t time, fixed numeric(6,2),
  f real, whole bigint, ids int[], raw bytea, word text, doc text, day timestamp, at text, b boolean);
INSERT INTO cast_away VALUES
  (1,'ä@example.com',-7,1.5,2,'infinity','0044-03-15 12:00:00.5 BC','0044-03-15 12:00+00 BC','24:00','NaN',0.1,12345,'{1,NULL}','hé','hé','{"b": 1, "a": 2}','2024-02-29','2024-02-29T12:00:00+09:00',true),
  (2,NULL,NULL,'NaN',0,'12024-01-01','2024-01-01 00:00:10','2024-01-01 00:00:00.25+09','12:00:00.5',-0.5,'-0',0,'{}','','','null',NULL,'2024-01-01',false);
CREATE TYPE pair AS (n int, label text);
CREATE DOMAIN grid AS int[][];
CREATE DOMAIN small AS numeric(4,1);
CREATE TABLE nest (id int PRIMARY KEY, pairs pair[], pairs2 pair[][], hosts inet[], hosts2 inet[][], boxes box[], chars char(3)[], g grid, smalls small[],
  smalls2 small[][], moments timestamptz[][], docs jsonb[], docs2 json[][], reals real[][], zeros float8[], days date[], hundreds numeric(3,-2), doc json);
INSERT INTO nest VALUES (1,ARRAY[ROW(1,'a b'),ROW(NULL,NULL),NULL]::pair[],ARRAY[[ROW(1,'a')]]::pair[],'{10.0.0.1}','{{10.0.0.1}}','{(1,1),(0,0);(2,2),(1,1)}','{a}','{{1},{2}}',
  '{1.5,NaN}','{{1.5,NaN}}','{{infinity,"2024-01-01 00:00:00.5+00"}}',ARRAY['{"a": "<"}'::jsonb],ARRAY[['{"a":  1}'::json]],'{{1e-20,NaN}}','{-0,1e300,Infinity}','{infinity,"0044-03-15 BC"}',12300,
  '{"z": 1, "a": [1.0, 1e2, 0.12345678901234567890123, 123456789012345678901234567890, -0.0, 1e999], "z": 2}');
CREATE TABLE heap (n int, word text);
INSERT INTO heap VALUES (1,'a'),(1,'a'),(NULL,NULL);
CREATE VIEW summary AS SELECT word, count(*) FROM heap GROUP BY word;
--! sync
