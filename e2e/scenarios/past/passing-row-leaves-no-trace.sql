-- A row that no commit has left changes nothing that is kept of its key, in the table or in the history.
--! on postgres mysql
--! config {tables: {rules: [{match: "@.visit", deletes: mark, history: true, archive: {column: day, after: 90d}}]}}
CREATE TABLE visit (id int PRIMARY KEY, n int, day date);
INSERT INTO visit VALUES (1,1,CURRENT_DATE),(2,2,'2020-01-01'),(3,3,'2020-01-01'),(0,9,'2020-01-01');
--! sync
BEGIN;
UPDATE visit SET n = 10 WHERE id = 0;
DELETE FROM visit WHERE id < 3;
INSERT INTO visit VALUES (0,0,CURRENT_DATE),(1,0,'2020-01-01'),(2,0,CURRENT_DATE);
DELETE FROM visit WHERE id < 3;
COMMIT;
--! sync
--! stop
-- MariaDB gives this delete and the next the same time.
DELETE FROM visit;
ALTER TABLE visit ADD COLUMN x int DEFAULT 7;
BEGIN;
INSERT INTO visit (id, n, day) VALUES (3,0,CURRENT_DATE);
DELETE FROM visit;
COMMIT;
--! sync
--! rows visit id,n,_tw_deleted_at?,_tw_archived_at? [[0,10,false,true],[1,1,true,false],[2,2,false,true],[3,3,false,true]]
--! history visit id n {"0": [["copy",9],["update",10]], "1": [["copy",1],["delete",1]], "2": [["copy",2]], "3": [["copy",3]]}
--! run verify
