-- Invalid dates in a key cannot all become NULL: the table fails until they are carried as text.
--! on mysql
SET sql_mode = 'ALLOW_INVALID_DATES';
CREATE TABLE term (ends date PRIMARY KEY, n int);
INSERT INTO term VALUES ('0000-00-00',1),('2021-02-30',2);
--! sync 3
--! status term failed
--! reason term types
--! config {tables: {rules: [{match: "@.term", types: {ends: string}}]}}
--! sync
--! rows term ends,n [["0000-00-00",1],["2021-02-30",2]]
