-- The backfill of a new column cannot read a row that has gone, but the log gave its value.
--! on postgres
--! config {tables: {rules: [{match: "@.visit", deletes: mark, history: true, archive: {column: day, after: 90d}}]}}
CREATE TABLE visit (id int PRIMARY KEY, day date);
INSERT INTO visit VALUES (1,'2020-01-01'),(2,CURRENT_DATE),(3,CURRENT_DATE);
--! sync
--! stop
ALTER TABLE visit ADD COLUMN x int DEFAULT (random() * 1000)::int;
UPDATE visit SET x = 5;
DELETE FROM visit WHERE id < 3;
--! sync
--! rows visit id,x,_tw_deleted_at?,_tw_archived_at? [[1,5,false,true],[2,5,true,false],[3,5,false,false]]
--! history visit id x {"1": [["copy",null],["update",5]], "2": [["copy",null],["update",5],["delete",5]], "3": [["copy",null],["update",5]]}
--! run verify
