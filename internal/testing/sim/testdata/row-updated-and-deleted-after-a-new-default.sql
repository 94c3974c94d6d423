-- The copy's base has the row as marked already, and without the new column.
--! on postgres seed 1
CREATE TABLE t1 (id int PRIMARY KEY, a text, n int);
INSERT INTO t1 VALUES (1, '@@1!', 2), (2, '@@3!', 4);
--! set marks *
--! start
--! sync
ALTER TABLE t1 ADD COLUMN b int DEFAULT 7;
BEGIN; UPDATE t1 SET n = 6 WHERE id = '1'; DELETE FROM t1 WHERE id = '1'; COMMIT;
--! sync
