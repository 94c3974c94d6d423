-- A column that was added before its table's first copy gets its values when it is approved.
--! on postgres mysql
--! config {schema: {mode: manual}}
CREATE TABLE other (id int PRIMARY KEY);
--! sync
CREATE TABLE badge (id int PRIMARY KEY);
INSERT INTO badge VALUES (7);
--! sync
--! stop
--! run changes approve --all
ALTER TABLE badge ADD COLUMN tier int DEFAULT 5;
--! sync
--! waiting column_added badge tier
--! run changes approve --all
--! sync
--! equal
