-- While a rename waits its column flows under the old name, so approval needs no copy.
--! on postgres mysql
--! config {schema: {mode: manual}}
CREATE TABLE member (id int PRIMARY KEY, nick varchar(20), score int);
INSERT INTO member VALUES (1,'ada',10),(2,'bo',20);
--! sync
ALTER TABLE member RENAME COLUMN nick TO handle;
INSERT INTO member VALUES (3,'cy',30);
--! sync
--! waiting column_renamed member handle
--! rows member id,nick [[1,"ada"],[2,"bo"],[3,"cy"]]
--! run changes approve --all
--! sync
--! equal
--! absent member nick
--! backfills member 1
