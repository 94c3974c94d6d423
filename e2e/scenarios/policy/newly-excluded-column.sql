-- Excluding a column takes it out of the table, and lifting the exclusion brings it back whole.
--! on postgres mysql
CREATE TABLE member (id int PRIMARY KEY, nick varchar(20), score int);
INSERT INTO member VALUES (1,'ada',10),(2,'bo',20);
--! sync
--! config {tables: {rules: [{match: "@.member", exclude_columns: [nick]}]}}
INSERT INTO member VALUES (3,'classified-0001',30);
--! sync
--! absent member nick
--! rows member id,score [[1,10],[2,20],[3,30]]
--! secret classified-000
--! config {tables: {rules: []}}
--! sync
--! waiting
--! equal
