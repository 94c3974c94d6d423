-- A dropped column keeps its values under another name when its own is used again.
--! on postgres mysql
CREATE TABLE member (id int PRIMARY KEY, nick varchar(20), score int);
INSERT INTO member VALUES (1,'ada',10),(2,'bo',20);
--! sync
ALTER TABLE member DROP COLUMN score;
--! sync
ALTER TABLE member ADD COLUMN score varchar(10);
INSERT INTO member VALUES (3,'cy','high');
--! sync
--! rows member id,score,score__dropped_1 [[1,null,10],[2,null,20],[3,"high",null]]
