-- A marked row has its last values whether the log gives them all, only some, or fewer than the destination keeps.
--! on mysql
--! config {tables: {rules: [{match: "@.part", deletes: mark, exclude_columns: [cost]}, {match: "@.tool", deletes: mark, types: {size: string}}]}}
CREATE TABLE part (name varchar(20), id int PRIMARY KEY, cost int, note text, size int, twice int AS (size * 2) VIRTUAL, next int AS (size + 1) STORED);
CREATE TABLE tool (id int PRIMARY KEY, size int);
INSERT INTO part (id, name, cost, note, size) VALUES (1,'a',9,'one',1),(2,'b',9,'two',2),(3,'c',9,'three',3),(4,'d',9,NULL,4),(5,'e',9,'five',5),(6,'f',9,'six',6),(7,'g',9,'seven',7);
INSERT INTO tool VALUES (1,10);
--! sync
DELETE FROM part WHERE id IN (1,4);
DELETE FROM tool;
--! sync
SET SESSION binlog_row_image = 'MINIMAL';
DELETE FROM part WHERE id = 2;
SET SESSION binlog_row_image = 'NOBLOB';
DELETE FROM part WHERE id = 3;
SET SESSION binlog_row_image = 'FULL';
--! sync
BEGIN;
DELETE FROM part WHERE id = 5;
INSERT INTO part (id, name, size) VALUES (1,'brief',0),(5,'brief',0),(8,'brief',0);
DELETE FROM part WHERE name = 'brief';
COMMIT;
--! sync
--! rows part id,name,note,twice,next,_tw_deleted_at? [[1,"a","one",2,2,true],[2,"b","two",4,3,true],[3,"c","three",6,4,true],[4,"d",null,8,5,true],[5,"e","five",10,6,true],[6,"f","six",12,7,false],[7,"g","seven",14,8,false]]
--! rows tool id,size,_tw_deleted_at? [[1,"10",true]]
--! absent part cost
ALTER TABLE part DROP COLUMN note;
--! sync
DELETE FROM part WHERE id = 6;
--! sync
--! rows part id,note,_tw_deleted_at? [[1,"one",true],[2,"two",true],[3,"three",true],[4,null,true],[5,"five",true],[6,"six",true],[7,"seven",false]]
--! run verify
