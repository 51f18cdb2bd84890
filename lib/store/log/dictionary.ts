/**
 * Primes the compressor with what commits are made of, commonest last. Stored commits cannot be read
 * without exactly these bytes, so they are part of format version 1: never edit them.
 */

/** Words and phrases of prose, code and command output, as they stand inside a JSON string. */
const TEXT = String.raw`
 about after again already also always another available because before being between both cannot change changes
 check complete completed configuration contains content context continue could create created current default
 definition dependencies description details different directory documentation does not each empty environment
 example existing expected first following format found from function generated has been have here however
 implementation include including information instead into issue language last least like message method missing
 module more must need number only options original other output package parameter permission please possible
 previous process project provided repository request required response result results running same search server
 session should since some source specific status still structure successfully summary support system than that
 the file their then there these they this through tool under until update updated user using value version want
 warning when where whether which while will with within without working would you your I'll Let me Now The This
 #include <stdio.h>\npublic static void main(String[] args) private final class interface extends implements
 pub fn impl struct enum match Some(None) Result<Option<Vec<String> let mut use std::func main() {\n\tif err != nil {
 \n\t\treturn nil, err\n\t}\npackage main\nimport (\n\t\"fmt\" <div className=\"</div>\n</span> href=\"https://github.com/
 #!/usr/bin/env python3\nimport os\nimport sys\nimport json\nfrom typing import \n\n\ndef __init__(self, \"\"\"\n    def test_
 \n        self.assert raise ValueError(f\"print(f\" except Exception as e:\n if __name__ == \"__main__\":\n for i in range(len(
 is not None: True False Traceback (most recent call last):\n  File \"\", line , in <module>\nTypeError: AssertionError
 import { } from \"./\";\nimport type export default async function export const export interface : string;\n  : number
 boolean undefined Promise<void> await this.console.log(throw new Error(JSON.stringify(.length .map((item) => {\n
 });\n\n  } else {\n    if (!return null;\n  }\n}\n\n/**\n * @param \n */\ntry {\n} catch (error) {describe(\"it(\"expect().toBe(
 \"name\": \"\",\n  \"version\": \"scripts\": {\n    \"type\": \"\n\n## \n\n### \n- **\n\n1. README.md package.json tsconfig node_modules/
 index.ts .tsx .test.js .py .md .txt .yaml .toml src/components/ tests/ docs/ /home/ /Users/ /tmp/ /usr/local/bin/ /workspace/
 diff --git a/ b/\nindex 100644\n--- a/\n+++ b/\n@@ -1, +1, @@\n file changed, insertions(+), deletions(-) On branch main\n
 modified:   nothing to commit git status --short git diff git log --oneline git add git commit -m npm run build npm test
 npm install pytest cargo grep -rn rg -n sed -n find . -name ls -la cat head -n 2>&1 | tail - && echo cd /bin/bash -lc
 total \ndrwxr-xr-x  2 root root 4096 \n-rw-r--r--  1 user staff  passed, failed, skipped command not found Permission denied
 *** Begin Patch\n*** Update File: *** Add File: \n*** End Patch Success. Updated the following files: No matches found
 <tool_use_error></tool_use_error><system-reminder></system-reminder> has been updated successfully. File created
 ================--------------------\n     1\t\n     2\t\n    10\t\n                        \n        return \n    const
`.replaceAll("\n", "");

export const DICTIONARY_V1 = Buffer.from(
  [
    TEXT,
    '"type":"run.stalled","reason":"no_progress","lastProgressAt":"openCalls":[],"type":"run.waiting","until":',
    '"type":"engine.error","type":"engine_error","class":"usage_limit","message":"resetsAt":null,"source":"transcript"',
    '"type":"run.started","type":"run_start","derived":true,"objective":null,"labels":{"repo":"branch":"main"}',
    '"type":"run_end","notices":[{"type":"run.finished","timestamp":"data":{"instanceId":"sessionId":"timelineSeq":',
    '"status":"succeeded","detail":null,"links":null,"usage":null,"error":null,"end":{"seq":',
    '"type":"terminal","hidden":{"pane":"source":"pane","digest":"taken":"settled":"synthetic","openMs":',
    '"type":"command","type":"chat_assistant","content":"parentCallId":"toolu_01","source":"hook","type":"tool_start"',
    String.raw`Exit code: 0\nWall time: seconds\nOutput:\nProcess exited with code 0 No such file or directory error: `,
    String.raw`"args":"{\"pattern\":\"path\":\"old_string\":\"new_string\":\"content\":\"workdir\":\"cmd\":\"`,
    String.raw`"tool":"Read","args":"{\"file_path\":\"/src/","tool":"Bash","args":"{\"command\":\"\",\"description\":\"`,
    '{"rows":[{"seq":1,"type":"tool_call","runId":"run_","at":"2026-01-01T00:00:00.000Z","createdAt":"202',
    '"id":"callId":"call_","tool":"","bodies":"stored","args":"{\\"\\"}","argsDropped":"ok":false,"ok":true,"result":"',
    '","resultDropped":","settled":"observed","startedAt":"202","endedAt":"202","durationMs":null,"startSeq":',
    '}],"state":{"createdAt":17,"updatedAt":17,"run":{"id":"run_","startSeq":1,"startedAt":17,"lastEventAt":17',
    ',"lastProgressAt":17,"toolCalls":{"total":1,"failed":0,"unobserved":0},"open":[],"structured":true}}}',
  ].join(""),
);
