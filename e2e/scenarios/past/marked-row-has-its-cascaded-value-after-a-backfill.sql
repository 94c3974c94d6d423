-- A backfill replays an update from before a cascade. The delete that follows has the row as the cascade left it.
--! on mysql
--! config {tables: {rules: [{match: "@.t", deletes: mark}]}}
CREATE TABLE p (id int PRIMARY KEY);
CREATE TABLE t (id int PRIMARY KEY, n int, FOREIGN KEY (n) REFERENCES p(id) ON DELETE CASCADE ON UPDATE CASCADE);
INSERT INTO p VALUES (1),(2),(3);
INSERT INTO t VALUES (1,1),(2,2),(3,3);
--! sync
--! stop
ALTER TABLE t ADD COLUMN x int DEFAULT (id + 100);
UPDATE t SET x = 5;
UPDATE p SET id = 11 WHERE id = 1;
DELETE FROM t WHERE id = 1;
--! sync
--! rows t id,n,_tw_deleted_at? [[1,11,true],[2,2,false],[3,3,false]]
--! run verify
