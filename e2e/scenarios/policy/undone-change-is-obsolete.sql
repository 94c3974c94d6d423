-- A waiting change that the source undoes waits no longer.
--! on postgres mysql
--! config {schema: {mode: manual}}
CREATE TABLE member (id int PRIMARY KEY, nick varchar(20), score int);
INSERT INTO member VALUES (1,'ada',10),(2,'bo',20);
--! sync
ALTER TABLE member ADD COLUMN tier int DEFAULT 1;
ALTER TABLE member RENAME COLUMN nick TO handle;
CREATE TABLE badge (id int PRIMARY KEY);
--! sync
--! waiting column_added member tier, column_renamed member handle, table_added badge
ALTER TABLE member DROP COLUMN tier;
ALTER TABLE member RENAME COLUMN handle TO nick;
DROP TABLE badge;
INSERT INTO member VALUES (3,'cy',30);
--! sync
--! waiting
--! change obsolete column_added member tier
--! change obsolete column_renamed member handle
--! change obsolete table_added badge
--! equal
--! absent member tier
