-- Migrations that were all made while the daemon was away share one copy.
--! on postgres mysql
CREATE TABLE member (id int PRIMARY KEY, nick varchar(20), score int);
INSERT INTO member VALUES (1,'ada',10),(2,'bo',20);
--! sync
--! stop
ALTER TABLE member ADD COLUMN a int DEFAULT 1;
UPDATE member SET score = 11 WHERE id = 1;
ALTER TABLE member ADD COLUMN b int DEFAULT 2;
UPDATE member SET score = 12 WHERE id = 1;
ALTER TABLE member ADD COLUMN c int DEFAULT 3;
--! sync
--! equal
--! backfills member 2
