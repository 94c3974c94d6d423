-- A rule sets the mode for its tables alone, and the later rule wins.
--! on postgres mysql
--! config {tables: {rules: [{match: "*.*", mode: manual}, {match: "@.journal", mode: columns}]}}
CREATE TABLE member (id int PRIMARY KEY, nick varchar(20), score int);
INSERT INTO member VALUES (1,'ada',10),(2,'bo',20);
CREATE TABLE journal (id int PRIMARY KEY);
INSERT INTO journal VALUES (1);
--! sync
ALTER TABLE member ADD COLUMN tier int DEFAULT 1;
ALTER TABLE journal ADD COLUMN tier int DEFAULT 1;
--! sync
--! waiting column_added member tier
--! absent member tier
--! equal journal
