-- Without automatic backfills, a change that needs a copy halts its table until one is asked for.
--! on mysql
--! config {schema: {backfill: never}}
CREATE TABLE member (id int PRIMARY KEY, nick varchar(20), score int);
INSERT INTO member VALUES (1,'ada',10),(2,'bo',20);
--! sync
ALTER TABLE member MODIFY score varchar(20);
INSERT INTO member VALUES (3,'cy','n/a');
--! sync 3
--! status member halted
--! backfills member 1
--! run backfill @.member
--! sync
--! equal
--! waiting
