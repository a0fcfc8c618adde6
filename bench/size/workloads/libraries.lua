-- Tests of Lua's standard libraries. It writes files in the working folder.
-- What is printed must be the same from every build.

local function fails(pattern, f, ...)
  local ok, message = pcall(f, ...)
  assert(not ok and tostring(message):find(pattern), tostring(message))
end

local function gives(expected, ...)
  local words = table.pack(...)
  for i = 1, words.n do words[i] = tostring(words[i]) end
  if table.concat(words, " ") ~= expected then error("got " .. table.concat(words, " "), 2) end
end

-- The base library.
gives("255 35 -5 nil 16.0 nil 10", tonumber("ff", 16), tonumber("z", 36), tonumber(" -101 ", 2),
  tonumber("8", 8), tonumber("0x1p4"), tonumber("1 2"), tonumber(10))
gives("true 2 3 function", rawequal("a", "a"), rawlen{1, 2}, rawset({}, 1, 3)[1], type(type))
gives("shown locked", setmetatable({}, {__tostring = function() return "shown" end}),
  getmetatable(setmetatable({}, {__metatable = "locked"})))
gives("1 2 3", pairs(setmetatable({}, {__pairs = function() return 1, 2, 3 end})))
gives("7", load(("return x"):gmatch("."), "pieces", "t", {x = 7})())
fails("bad argument #1 to 'ipairs'", ipairs)
fails("number expected, got FILE%*", math.abs, io.stdout)
fails("invalid option", collectgarbage, "never")
warn("@off")

-- Strings and patterns.
local s = "The quick (brown (fox)) 42"
gives("uick 42  cba A-A abc 26", s:sub(6, 9), s:sub(-2), s:sub(9, 2), ("abc"):reverse(),
  ("a"):upper():rep(2, "-"), ("ABC"):lower(), s:len())
gives("hi 104 101", string.char(104, 105), s:byte(2, 3))
gives("11 12", s:find("(b", 1, true))
gives("(brown (fox)) 25 42", s:match("(%b()) ()(%d+)$"))
gives("he quick nil", s:match("^%u(.-)%s"), s:match("%f[%a][p-r]%l*"), s:find("^quick"))
gives("' x", ("a'x'"):match("(['\"])(.?)%1"))
gives("b=a d=c 2", ("a=b c=d"):gsub("(%w)=(%w)", "%2=%1"))
gives("1 $y 2", ("$x $y"):gsub("%$(%w)", {x = 1}))
gives("-a-b- 3", ("ab"):gsub("", "-"))
gives("AAb% 1", ("aab"):gsub("a", string.upper, 2):gsub("$", "%%"))
local ascii = {}
for code = 0, 127 do ascii[#ascii + 1] = string.char(code) end
ascii = table.concat(ascii)
for class, count in pairs{a = 52, c = 33, d = 10, g = 94, l = 26, p = 32, s = 6, u = 26, w = 62, x = 22} do
  assert(select(2, ascii:gsub("%" .. class, "")) == count)
  assert(select(2, ascii:gsub("[^%" .. class:upper() .. "]", "")) == count)
end
for _, pattern in ipairs{"%", "[a", "(a", "a)", "%1", "%f", "%b"} do assert(not pcall(string.match, "a", pattern)) end
gives("  42|ff|0017|A|3.14|1.0e+03|0.5|ab  |%|0x1p-1", ("%4d|%x|%04o|%c|%.2f|%.1e|%g|%-4.2s|%%|%a")
  :format(42, 255, 15, 65, math.pi, 1000, 0.5, "abc", 0.5))
for _, value in ipairs{ascii .. "\0001", 0.1, math.mininteger, math.huge, false} do
  assert(load(("return %q"):format(value))() == value)
end
fails("invalid conversion", string.format, "%y", 1)
assert(#("x"):rep(100000):gsub("x", "yz") == 200000 and ("%p"):format(1) == "(null)")
for _, order in ipairs{"<", ">", "="} do
  local format = order .. "bB h i3 !8 I4 j i16 T f d n s2 z c3 x Xi8"
  local packed = format:pack(-1, 255, -300, -70000, 1 << 31, -5, -6, 7, 0.5, 0.1, 2, "len", "zero", "fix")
  gives("-1 255 -300 -70000 2147483648 -5 -6 7 0.5 0.1 2.0 len zero fix " .. #packed + 1, format:unpack(packed))
  print(packed:byte(1, -1))
end
gives("16 \1\2", ("!8 b d"):packsize(), (">I2"):pack(258))
fails("overflow", string.pack, "b", 200)

-- UTF-8.
local text, codes = utf8.char(97, 0xE9, 0x20AC, 0x1F4A7), {}
for position, code in utf8.codes(text) do codes[#codes + 1] = position .. ":" .. code end
gives("1:97 2:233 4:8364 7:128167", table.unpack(codes))
gives("4 4 7 233 8364", utf8.len(text), utf8.offset(text, 3), utf8.offset(text, -1), utf8.codepoint(text, 2, 4))
gives("nil 2", utf8.len("a\xff"))

-- Tables.
local t = {"b", "d"}
table.insert(t, "e")
table.insert(t, 1, "a")
table.insert(t, 3, "c")
gives("e a b,c,d", table.remove(t), table.remove(t, 1), table.concat(t, ","))
gives("b b c d", table.unpack(table.move(t, 1, 3, 2)))
fails("out of bounds", table.insert, t, 9, 1)
fails("invalid value", table.concat, {{}})
math.randomseed(1)
for _, size in ipairs{0, 1, 2, 3, 50, 5000} do
  local numbers = {}
  for i = 1, size do numbers[i] = math.random(-1000, 1000) + math.random() end
  table.sort(numbers)
  for i = 2, size do assert(numbers[i - 1] <= numbers[i]) end
  table.sort(numbers, function(a, b) return a > b end)
  for i = 2, size do assert(numbers[i - 1] >= numbers[i]) end
  print(numbers[1], math.random(0), math.random(6))
end

-- Mathematics.
gives("3 2.5 -3 3 -1 1.5 9 -2 3 nil true", math.abs(-3), math.abs(-2.5), math.floor(-2.5), math.ceil(2.5),
  math.fmod(-7, 3), math.fmod(5.5, 2), math.max(1, 9, 2.5), math.min(1, -2), math.tointeger(3.0),
  math.type("1"), math.ult(1, -1))
gives("3.0 3.0 2.0 180.0 0.75", math.sqrt(9), math.log(8, 2), math.log(100, 10), math.deg(math.pi),
  select(2, math.modf(3.75)))
for f, inverse in pairs{sin = "asin", cos = "acos", tan = "atan", exp = "log", rad = "deg"} do
  assert(math.abs(math[inverse](math[f](0.7)) - 0.7) < 1e-12)
end

-- Files, modules and the system.
do
  local file <close> = assert(io.open("scratch.txt", "w+"))
  file:setvbuf("full")
  file:write("line\n", 12, " ", -2.5, " 0x1Fp1\n", ("z"):rep(5000)):flush()
  gives("0 line 12 -2.5 62.0 \n zz", file:seek("set"), file:read("l", "n", "n", "n", "L", 2))
  gives("4998 nil 5020 file", #file:read("a"), file:read(0), file:seek("end"), io.type(file))
end
local lines = 0
for _ in io.lines("scratch.txt") do lines = lines + 1 end
io.input("scratch.txt")
gives("3 line true true", lines, io.read(), io.close(io.input()), os.remove("scratch.txt"))
gives("nil scratch.txt: No such file or directory 2", io.open("scratch.txt"))
io.output("scratch.tmp")
io.write("#!shebang\nreturn {name = ..., line = debug.getinfo(1, 'l').currentline}")
assert(io.close() and os.rename("scratch.tmp", "scratch.lua"))
io.output(io.stdout)
package.path, package.preload.early = "./?.lua", function() return "preloaded" end
gives("scratch 2 2 preloaded", require("scratch").name, dofile("scratch.lua").line,
  loadfile("scratch.lua")().line, (require("early")))
fails("module 'ab.sent' not found", require, "ab.sent")
assert(os.remove("scratch.lua") and not package.loadlib("./absent.so", "f"))
gives("nil exit 3", os.execute("exit 3"))
gives("piped C C", io.popen("echo piped"):read(), os.getenv("LC_ALL"), os.setlocale())
gives("2001-09-09 01:46:40 252 5.0", os.date("!%Y-%m-%d %H:%M:%S", 1e9), os.date("!*t", 1e9).yday, os.difftime(7, 2))
assert(os.time(os.date("*t", 1e9)) == 1e9 and os.clock() > 0 and io.tmpfile():close())

-- The debug library.
local captured = 1
local function probe(first, ...)
  gives("first 5", debug.getlocal(1, 1))
  gives("(vararg) 6", debug.getlocal(1, -1))
  debug.setlocal(1, 1, 8)
  local info = debug.getinfo(1, "nSlutrfL")
  gives("probe local Lua 1 true", info.name, info.namewhat, info.what, info.nparams, info.isvararg)
  return first + captured
end
gives("9", probe(5, 6))
local function one() return captured end
local function other() return lines end
gives("captured captured 2", debug.setupvalue(one, 1, 2), debug.getupvalue(one, 1))
debug.upvaluejoin(one, 1, other, 1)
assert(one() == 3 and debug.upvalueid(one, 1) == debug.upvalueid(other, 1))
local events = {}
debug.sethook(function(event, line) events[#events + 1] = line or event end, "crl", 7)
for _ = 1, 3 do
  (function() return one() end)()
end
assert(debug.gethook())
debug.sethook()
print(table.concat(events, " "))
local function deep(n) return n == 0 and debug.traceback("here") or deep(n - 1) .. "" end
assert(deep(40):find("skipping") and debug.getregistry()[2] == _G)
debug.setmetatable(0, {__len = math.abs})
assert(#-4 == 4 and debug.getmetatable(1) and not debug.setuservalue(io.stdout, 1, 5))

print("libraries: passed")
