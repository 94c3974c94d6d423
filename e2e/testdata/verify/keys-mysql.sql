-- Pages end within and between the groups of a key of several columns, whatever their types and order.
--! on mysql
CREATE TABLE counted (n int PRIMARY KEY);
INSERT INTO counted WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < 900) SELECT n FROM c;
CREATE TABLE `odd ``name` (e enum('small','medium','large'), `it's` varchar(9) CHARSET latin1, n bigint unsigned, PRIMARY KEY (e, `it's`, n));
INSERT INTO `odd ``name` SELECT n % 3 + 1, ELT(n % 4 + 1,'a','B','é''','\\'), 18446744073709551615 - n FROM counted;
CREATE TABLE mixed (s set('z','a'), b varbinary(4), f float, bits bit(9), at datetime(3), PRIMARY KEY (s, b, f, bits, at));
INSERT INTO mixed SELECT n % 4, CHAR(n % 3 * 120), n % 7 / 10, n % 11 * 40, '2024-01-01' + INTERVAL n * 1000 MICROSECOND FROM counted;
CREATE TABLE timed (t time(1), d decimal(40,20), PRIMARY KEY (t, d));
INSERT INTO timed SELECT SEC_TO_TIME((n % 5 - 2) * 100000), 1 + n * 0.00000000000000000001 FROM counted;
CREATE TABLE worded (w varchar(9) COLLATE utf8mb4_unicode_ci PRIMARY KEY);
INSERT INTO worded SELECT CONCAT(ELT(n % 3 + 1,'a','B','É'), n) FROM counted;
--! sync
