-- Rows that a transaction inserts and then truncates leave no trace, and what was kept of their keys stays.
--! on postgres
--! config {tables: {rules: [{match: "@.visit", deletes: mark, history: true, archive: {column: day, after: 90d}}]}}
CREATE TABLE visit (id int PRIMARY KEY, n int, day date);
INSERT INTO visit VALUES (1,1,'2020-01-01'),(2,2,CURRENT_DATE),(3,3,CURRENT_DATE);
--! sync
DELETE FROM visit WHERE id = 1;
BEGIN;
INSERT INTO visit VALUES (1,0,CURRENT_DATE),(4,0,CURRENT_DATE);
UPDATE visit SET n = 22 WHERE id = 2;
TRUNCATE visit;
COMMIT;
--! sync
--! rows visit id,n,_tw_deleted_at?,_tw_archived_at? [[1,1,false,true],[2,22,true,false],[3,3,true,false]]
--! history visit id n {"1": [["copy",1]], "2": [["copy",2],["delete",22]], "3": [["copy",3],["delete",3]]}
--! run verify
