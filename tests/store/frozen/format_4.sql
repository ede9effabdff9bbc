-- What format 4 holds beyond format_3.sql.
ALTER TABLE assets ADD COLUMN last_day TEXT;
UPDATE assets SET last_day = '{"latest":[0,2,2],"hours":[[493028,2,7200000000],[493030,2,7200000000]]}' WHERE name = 'T102';
CREATE TABLE lessons (asset TEXT NOT NULL, time BIGINT NOT NULL, learned TEXT NOT NULL, PRIMARY KEY (asset));
INSERT INTO lessons VALUES('T101',1774908000000000,'{"table":[{"low_m3":0.0,"high_m3":113.1,"low_m":0.0,"high_m":1.0,"estimate":{"value":0.002,"error":0.0005,"bound":0.01}}],"meters":{"received":{"value":-0.001,"error":0.0004,"bound":0.005}},"evaporation":{"value":0.02,"error":NaN,"bound":0.1},"usual_draw":null}');
UPDATE tankwatch_format SET version_num = '0004';
