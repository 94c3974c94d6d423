-- A column that comes as an excluded one goes may hold its values, so it waits in every mode.
--! on postgres mysql
--! config {tables: {rules: [{match: "@.person", exclude_columns: [ssn]}]}}
CREATE TABLE person (id int PRIMARY KEY, ssn varchar(30));
INSERT INTO person VALUES (1,'classified-0001');
--! sync
ALTER TABLE person DROP COLUMN ssn, ADD COLUMN tax_id varchar(30);
INSERT INTO person VALUES (2,'classified-0002');
--! sync
--! waiting column_added person tax_id
--! rows person id [[1],[2]]
--! absent person tax_id
--! secret classified-000
