-- A row that was live when a column came is marked with that column's value, also if it goes before the backfill.
--! on postgres mysql
--! config {tables: {rules: [{match: "@.cart", deletes: mark, history: true}]}}
CREATE TABLE cart (id int PRIMARY KEY, n int);
INSERT INTO cart VALUES (1,0),(2,0),(3,0),(4,0),(5,0),(6,0),(7,0);
--! sync
--! stop
DELETE FROM cart WHERE id = 1;
UPDATE cart SET n = 1 WHERE id = 3;
ALTER TABLE cart ADD COLUMN a int DEFAULT 7;
DELETE FROM cart WHERE id IN (2, 3);
UPDATE cart SET a = NULL WHERE id = 4;
DELETE FROM cart WHERE id = 4;
UPDATE cart SET id = 8 WHERE id = 5;
ALTER TABLE cart ADD COLUMN b varchar(10) NOT NULL DEFAULT 'x';
DELETE FROM cart WHERE id = 6;
--! sync
--! rows cart id,a,b,_tw_deleted_at? [[1,null,null,true],[2,7,null,true],[3,7,null,true],[4,null,null,true],[5,7,null,true],[6,7,"x",true],[7,7,"x",false],[8,7,"x",false]]
--! current cart
--! run verify
