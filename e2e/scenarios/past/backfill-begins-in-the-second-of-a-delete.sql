-- MariaDB's times are whole seconds, so a backfill may begin at the very time of a delete. It must not take that row for one that it found missing.
--! on mariadb
--! config {tables: {rules: [{match: "@.t", deletes: mark, history: true, archive: {column: day, after: 90d}}]}}
CREATE TABLE t (id int PRIMARY KEY, n int, day date);
INSERT INTO t VALUES (1,1,'2020-01-01'),(2,2,CURRENT_DATE);
--! sync
--! stop
SET TIMESTAMP = UNIX_TIMESTAMP() + 5;
ALTER TABLE t ADD COLUMN x int DEFAULT (id+100);
DELETE FROM t WHERE id = 1;
BEGIN;
INSERT INTO t VALUES (1,0,CURRENT_DATE,0);
DELETE FROM t WHERE id = 1;
COMMIT;
--! sync
--! rows t id,n,_tw_deleted_at?,_tw_archived_at? [[1,1,false,true],[2,2,false,false]]
--! history t id n {"1": [["copy",1]], "2": [["copy",2]]}
--! run verify
