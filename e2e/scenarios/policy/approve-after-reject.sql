-- A rejected column and a rejected table can be approved later, and get the values that they missed.
--! on postgres mysql
--! config {schema: {mode: manual}}
CREATE TABLE member (id int PRIMARY KEY, nick varchar(20), score int);
INSERT INTO member VALUES (1,'ada',10),(2,'bo',20);
--! sync
ALTER TABLE member ADD COLUMN tier int;
CREATE TABLE badge (id int PRIMARY KEY);
--! sync
--! run changes reject --all
UPDATE member SET tier = 5 WHERE id = 1;
INSERT INTO badge VALUES (7);
--! sync
--! change rejected column_added member tier
--! absent member tier
--! approve column_added member tier
--! approve table_added badge
--! sync
--! change applied column_added member tier
--! equal
