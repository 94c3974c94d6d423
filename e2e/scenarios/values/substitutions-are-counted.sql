-- Substituted values are counted by column, from the copy and the log, and over a restart.
--! on postgres
CREATE TABLE rate (id int PRIMARY KEY, fixed numeric(9,2), closes time);
INSERT INTO rate VALUES (1,'NaN','24:00'),(2,1,'12:00');
--! sync
--! stop
INSERT INTO rate VALUES (3,'NaN',NULL);
--! sync
--! rows rate id,closes [[1,"23:59:59.999999"],[2,"12:00:00"],[3,null]]
--! substitutions rate fixed 2
--! substitutions rate closes 1
