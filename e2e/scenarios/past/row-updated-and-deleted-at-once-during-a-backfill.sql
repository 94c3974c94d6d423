-- A backfill's base has such a row as marked already, so its update must not pass for an insert that no commit has left.
--! on postgres mysql
--! config {tables: {rules: [{match: "@.cart", deletes: mark}]}}
CREATE TABLE cart (id int PRIMARY KEY, total int);
INSERT INTO cart VALUES (1,10),(2,20),(3,30),(4,40);
--! sync
ALTER TABLE cart ADD COLUMN tax int DEFAULT 7;
BEGIN;
UPDATE cart SET tax = 8 WHERE id = 1;
UPDATE cart SET total = 21 WHERE id = 2;
DELETE FROM cart WHERE id IN (1,2,3);
INSERT INTO cart VALUES (3,0,0),(5,0,0);
DELETE FROM cart WHERE total = 0;
COMMIT;
--! sync
--! rows cart id,total,tax,_tw_deleted_at? [[1,10,8,true],[2,21,7,true],[3,30,7,true],[4,40,7,false]]
--! run verify
