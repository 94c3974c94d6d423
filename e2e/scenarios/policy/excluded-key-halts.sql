-- A table cannot be followed without its key column, and the others flow.
--! on postgres mysql
--! config {tables: {rules: [{match: "@.person", exclude_columns: [ssn]}]}}
CREATE TABLE member (id int PRIMARY KEY, nick varchar(20), score int);
INSERT INTO member VALUES (1,'ada',10),(2,'bo',20);
CREATE TABLE person (ssn varchar(30) PRIMARY KEY, town varchar(20));
INSERT INTO person VALUES ('classified-0001','Kobe');
--! sync 3
--! status person halted
--! reason person ssn
--! equal member
--! secret classified-000
