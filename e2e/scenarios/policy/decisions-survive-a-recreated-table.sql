-- A name that comes back is the same table: it needs no approval, and its rejected column stays out.
--! on postgres mysql
--! config {schema: {mode: manual}}
CREATE TABLE member (id int PRIMARY KEY, nick varchar(20), score int);
INSERT INTO member VALUES (1,'ada',10),(2,'bo',20);
--! sync
ALTER TABLE member ADD COLUMN ssn varchar(30);
--! sync
--! run changes reject --all
DROP TABLE member;
CREATE TABLE member (ssn varchar(30), score int, nick varchar(20), id int PRIMARY KEY);
INSERT INTO member VALUES ('classified-0001',30,'cy',3);
--! sync
--! waiting
--! rows member id,nick,score [[3,"cy",30]]
--! absent member ssn
--! secret classified-000
