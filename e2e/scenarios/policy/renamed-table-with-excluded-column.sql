-- A rename takes a table out of its rule's reach, so it waits in every mode rather than let the excluded column leave.
--! on postgres mysql
--! config {tables: {rules: [{match: "@.person", exclude_columns: [ssn]}]}}
CREATE TABLE person (id int PRIMARY KEY, ssn varchar(30));
INSERT INTO person VALUES (1,'classified-0001');
--! sync
ALTER TABLE person RENAME TO citizen;
INSERT INTO citizen VALUES (2,'classified-0002');
--! sync
--! status person dropped
--! waiting table_added citizen
--! absent citizen
--! secret classified-000
