-- Type overrides, hashes, whole copies and padded numbers compare as equal.
--! on mysql
--! config {hash_key: a-long-enough-key, tables: {rules: [{match: '@.cast_away', hash_columns: [email, pin], types: {active: boolean, d: string, dt: string, ts: string, wide: "decimal(30,2)", t: time, raw: string, f: string}}, {match: '@.heap', write: replace}]}}
SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+00:00';
CREATE TABLE cast_away (id int PRIMARY KEY, email varchar(40) CHARSET latin1, pin int(6) zerofill, active tinyint(1), d date, dt datetime(3), ts timestamp(2) NULL,
  wide decimal(50,2), t time(3), raw varbinary(9), f float, padded decimal(8,2) zerofill, wider decimal(45,2) zerofill, rounded float(7,2), yr year, early date);
INSERT INTO cast_away VALUES
  (1,'ä@example.com',42,5,'0000-00-00','2021-02-30 10:00:00.100','2024-01-01 00:00:10.50',1.5,'12:00:00.120','hé',0.1,1.5,0.5,1.27,0,'0000-03-01'),
  (2,NULL,0,0,'0000-03-01','2024-01-01 00:00:00','0000-00-00 00:00:00',NULL,NULL,'',1e30,0,0,0,1999,NULL);
CREATE TABLE heap (n int, word text);
INSERT INTO heap VALUES (1,'a'),(1,'a'),(NULL,NULL);
--! sync
INSERT INTO cast_away SELECT id + 10, email, pin, active, d, dt, ts, wide, t, raw, f, padded, wider, rounded, yr, early FROM cast_away;
