-- A table whose type change waits halts at the first row that its accepted shape cannot hold.
--! on postgres
--! config {schema: {mode: detect}}
CREATE TABLE member (id int PRIMARY KEY, nick varchar(20), score int);
INSERT INTO member VALUES (1,'ada',10),(2,'bo',20);
--! sync
ALTER TABLE member ALTER COLUMN score TYPE varchar(20);
INSERT INTO member VALUES (3,'cy','n/a');
--! sync 3
--! status member halted
--! waiting column_retyped member score
--! rows member id,score [[1,10],[2,20]]
--! run changes approve --all
--! sync
--! equal
