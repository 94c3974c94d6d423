-- With --no-backfill an approved column holds only what is written afterwards, until a copy is asked for.
--! on postgres mysql
--! config {schema: {mode: manual}}
CREATE TABLE member (id int PRIMARY KEY, nick varchar(20), score int);
INSERT INTO member VALUES (1,'ada',10),(2,'bo',20);
--! sync
ALTER TABLE member ADD COLUMN tier varchar(10) DEFAULT 'basic';
--! sync
--! run changes approve --all --no-backfill
--! sync
INSERT INTO member VALUES (3,'cy',30,'gold');
--! sync
--! rows member id,tier [[1,null],[2,null],[3,"gold"]]
--! backfills member 1
--! run backfill @.member
--! sync
--! equal
