-- A misspelt exclusion is a configuration error, so the column that it meant does not leave.
--! on postgres mysql
--! config {tables: {rules: [{match: "@.person", exclude_columns: [snn]}]}}
CREATE TABLE person (id int PRIMARY KEY, ssn varchar(30));
INSERT INTO person VALUES (1,'classified-0001');
--! exits 2 sync
--! absent person
--! secret classified-000
